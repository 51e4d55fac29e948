"""Limits on what users send. A refusal past one of them names it."""

REQUEST_BYTES = 256 * 1024
REQUEST_DEPTH = 32
NUMBER_DIGITS = 30
ID_LENGTH = 64
"""Of an item's id in a list."""
EVALUATION_STEPS = 3_000_000
"""A loop costs a step for each term of its body for each item, and any other use of a list costs a step an item."""
RULE_FILE_BYTES = 16 * 1024 * 1024
UNPACKED_BYTES = 64 * 1024 * 1024
"""Of an Excel workbook, both as a file and unpacked."""
WORKBOOK_CELLS = 5_000_000
"""Blank cells before a row's last count too, and so do blank rows."""

ORIGINAL_BYTES = 2 * 1024 * 1024
"""How much of a value a dead letter keeps. Only a compressed record can be longer and still enter the intake topic."""
