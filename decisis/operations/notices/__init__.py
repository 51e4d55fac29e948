"""Written notices: `issuing` has the operations, `screening` is their guardrail, and `formats` makes the files."""
