"""The words of a pack: the templates of its replies, and its passages."""
