"""The rule author's tools. They know a pack only as a `Program`, so they serve both dialects."""
