"""A package, so that its browser is closed before other tests run: Playwright holds the thread's event loop."""
