"""The HTTP API. It decides nothing itself: every request goes through the topics. See `docs/http.md`."""
