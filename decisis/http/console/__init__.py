"""The web console: pages that parse, call one operation with the actor, and render. See `docs/console.md`."""
