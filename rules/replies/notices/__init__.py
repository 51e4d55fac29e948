"""The wording of written notices: a pack's `notices/*.toml`, over those of its imports and the built-in frame.

`reading` merges the files, `circumstances` gathers what a decision's notices may say, `names` finds and words each
value, `checking` finds a template's faults, and `composing` fills it.
"""
