"""The six stages. Each turns an envelope into an envelope, and reaches outside only through `stages.ports`."""
