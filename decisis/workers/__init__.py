"""The long-running consumers: what each does with a batch, and the process that hosts them."""
