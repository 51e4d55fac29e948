"""Finds words, contacts and identifiers in a text, however they are spelt."""
