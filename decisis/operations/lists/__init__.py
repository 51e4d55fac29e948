"""The paged lists that the API and the console share. None reads the whole trail: see `entries.py`."""
