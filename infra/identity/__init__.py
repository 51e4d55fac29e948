"""The OpenID Connect provider, and the sessions of those who have signed in."""
