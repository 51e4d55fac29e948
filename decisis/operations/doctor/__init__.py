"""`decisis doctor`: looking at the configured servers and keys. Nothing here changes any of them."""
