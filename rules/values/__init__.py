"""Facts as people send them, made typed, and typed values made plain JSON again. Both dialects share these."""

from rules.values.canonical import NONE, plain
from rules.values.dates import read_as_of
from rules.values.facts import FactsReader, plain_reader, reader
from rules.values.scalars import Reader
from schemas.names import nearest

__all__ = ["NONE", "FactsReader", "Reader", "nearest", "plain", "plain_reader", "read_as_of", "reader"]
