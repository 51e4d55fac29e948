"""Reads the text of an action into a syntax tree. Line breaks and spaces mean nothing; `#` starts a comment."""

import re
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from schemas.names import clipped

MAX_DEPTH = 64
MAX_LENGTH = 100_000

KEYWORDS = frozenset(
    ("and", "or", "not", "if", "then", "else", "in", "for", "otherwise", "true", "false", "return")
)  # fmt: skip
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
LOOPS = ("for", "flat")

_TOKEN = re.compile(
    r"""(?P<space>\s+|\#[^\n]*)
      | (?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9]))
      | (?P<grouped>[1-9][0-9]{0,2},[0-9]{3}(?![0-9]))
      | (?P<number>[0-9]+(?:\.[0-9]+)?%?)
      | (?P<name>[A-Za-z]\w{0,63}(?:-\w{1,64}){1,8}(?=\.[^\W\d])|[^\W\d]\w*)
      | (?P<text>"[^"\n]*"|'[^'\n]*')
      | (?P<mark><=|>=|==|!=|[-+*/<>=()\[\]{},.:])
      | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_NOT = 3
_NEGATE = 7
_BINDING = {"or": 1, "and": 2, **dict.fromkeys((*COMPARISONS, "in", "not"), 4), "+": 5, "-": 5, "*": 6, "/": 6}
_BINDING["otherwise"] = 8


class Token(NamedTuple):
    kind: str
    """`date`, `number`, `name`, `text`, `stray` or `end`; a keyword or a mark is its own kind."""
    text: str
    line: int


class Syntax(Struct, frozen=True):
    kind: str
    text: str
    args: tuple["Syntax", ...]
    line: int
    depth: int
    tokens: list[Token]
    start: int
    stop: int

    def spelt(self) -> str:
        return spell(self.tokens[self.start : self.stop])


class Statement(NamedTuple):
    name: str
    """Empty for the closing expression."""
    value: Syntax
    line: int


class BadSyntax(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


def tokenize(text: str, line: int) -> list[Token]:
    if len(text) > MAX_LENGTH:
        raise BadSyntax(line, f"The expression is past the limit of {MAX_LENGTH:,} characters.")
    tokens = []
    for match in _TOKEN.finditer(text):
        kind, word = match.lastgroup or "", match[0]
        if kind == "space":
            line += word.count("\n")
        elif kind == "grouped":  # min(income, 2,500) must not quietly be the least of three values
            fix = f"Write one as {word.replace(',', '')}, or two as {word.replace(',', ', ')}."
            raise BadSyntax(line, f"`{word}` could be one number or two. {fix}")
        else:
            tokens.append(Token(word if kind == "mark" or word in KEYWORDS else kind, word, line))
    return tokens


def spell(tokens: list[Token]) -> str:
    """The one way of writing these tokens, whatever the spacing that they came in."""
    words = []
    previous, joined = "(", True
    for kind, text, _ in tokens:
        follows_value = (kind == "(" and previous == "name") or (kind == "[" and previous in ("name", ")", "]"))
        tight = joined or follows_value or kind in (")", "]", "}", ",", ".", ":")
        words.append(text if tight else f" {text}")
        is_sign = kind == "-" and previous not in ("name", "number", "date", ")", "]")
        previous, joined = kind, is_sign or kind in ("(", "[", "{", ".")
    return "".join(words)


def parse(tokens: list[Token], line: int) -> list[Statement]:
    """Any number of `name = expression`, then perhaps `return expression`. A lone expression needs no `return`."""
    return _Parser([*tokens, Token("end", "", tokens[-1].line if tokens else line)]).statements()


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.at = 0
        self.nesting = 0

    def statements(self) -> list[Statement]:
        statements = []
        while self.tokens[self.at].kind == "name" and self.tokens[self.at + 1].kind == "=":
            name = self.tokens[self.at]
            self.at += 2
            statements.append(Statement(name.text, self.expression(), name.line))
        if self.take("return") or not statements:
            value = self.expression()
            statements.append(Statement("", value, value.line))
        self.expect("end", "an operator, a new `name = ...` or the end")
        return statements

    def take(self, kind: str) -> bool:
        found = self.tokens[self.at].kind == kind
        self.at += found
        return found

    def expect(self, kind: str, wanted: str = "") -> str:
        token = self.tokens[self.at]
        if not self.take(kind):
            raise self.unexpected(wanted or f"`{kind}`")
        return token.text

    def unexpected(self, wanted: str) -> BadSyntax:
        kind, text, line = self.tokens[self.at]
        found = "the end" if kind == "end" else f"`{clipped(text)}`"
        hint = " Compare with `==`." if kind == "=" else ""
        return BadSyntax(line, f"Expected {wanted}, but found {found}.{hint}")

    def too_deep(self, start: int) -> BadSyntax:
        message = f"The expression is past the limit of {MAX_DEPTH} levels. Give its parts names of their own."
        return BadSyntax(self.tokens[start].line, message)

    def node(self, kind: str, text: str, start: int, *args: Syntax) -> Syntax:
        depth = 1 + max((arg.depth for arg in args), default=0)
        if depth > MAX_DEPTH:
            raise self.too_deep(start)
        return Syntax(kind, text, args, self.tokens[start].line, depth, self.tokens, start, self.at)

    def expression(self, above: int = 0) -> Syntax:
        start = self.at
        self.nesting += 1
        if self.nesting > MAX_DEPTH:
            raise self.too_deep(start)
        left = self.operand()
        while (binding := _BINDING.get(kind := self.tokens[self.at].kind, 0)) > above:
            self.at += 1
            if kind == "not":
                self.expect("in")
                left = self.node("not", "", start, self.node("in", "in", start, left, self.expression(binding)))
                continue
            operands = [left, self.expression(binding)]
            while kind in ("and", "or") and self.take(kind):
                operands.append(self.expression(binding))
            if kind in COMPARISONS and self.tokens[self.at].kind in COMPARISONS:
                raise BadSyntax(left.line, "Comparisons do not chain. Join two with `and`.")
            left = self.node(kind, kind, start, *operands)
        self.nesting -= 1
        return left

    def operand(self) -> Syntax:
        start = self.at
        kind, text, _ = self.tokens[start]
        self.at += 1
        if kind == "not":
            return self.node("not", "", start, self.expression(_NOT))
        if kind == "-":
            return self.node("negate", "", start, self.expression(_NEGATE))
        if kind == "if":
            test = self.expression()
            self.expect("then")
            then = self.expression()
            self.expect("else")
            return self.node("if", "", start, test, then, self.expression())
        if kind in ("number", "date", "text", "true", "false"):
            return self.node(kind, text, start)
        if kind == "(":
            value = self.expression()
            self.expect(")")
        elif kind == "[":
            items = self.items("]")
            is_loop = items and items[0].kind in LOOPS
            value = replace(items[0], start=start, stop=self.at) if is_loop else self.node("list", "", start, *items)
        elif kind == "{":
            value = self.node("record", "", start, *self.entries())
        elif kind == "name":
            value = self.node("call", text, start, *self.items(")")) if self.take("(") else self.node(kind, text, start)
        else:
            self.at = start
            raise self.unexpected("a value")
        while True:
            if self.take("."):
                value = self.node("field", self.expect("name", "the name of a field"), start, value)
            elif self.take("["):
                key = self.expression()
                self.expect("]")
                value = self.node("index", "", start, value, key)
            else:
                return value

    def entries(self) -> list[Syntax]:
        """The `name: value` parts of a record. A comma may follow the last."""
        entries = []
        while not self.take("}"):
            start = self.at
            name = self.expect("name", "the name of a field")
            self.expect(":")
            entries.append(self.node("entry", name, start, self.expression()))
            if self.tokens[self.at].kind != "}":
                self.expect(",", "`,` or `}`")
        return entries

    def items(self, closing: str) -> list[Syntax]:
        """A list of values, or the single `value for item in list if test`."""
        items: list[Syntax] = []
        while not self.take(closing):
            if items:
                self.expect(",", f"`,` or `{closing}`")
            start = self.at
            items.append(self.expression())
            if len(items) == 1 and self.take("for"):
                loop = self.loop(items[0], start)
                self.expect(closing)
                return [loop]
        return items

    def loop(self, value: Syntax, start: int) -> Syntax:
        """What follows the first `for`. Each further `for` is a loop inside the one before, whose lists it joins."""
        clauses: list[tuple[str, list[Syntax]]] = []
        while not clauses or self.take("for"):
            name = self.expect("name", "a name for the item")
            self.expect("in")
            parts = [self.expression()]
            if self.take("if"):
                parts.append(self.expression())
            clauses.append((name, parts))
        for depth, (name, parts) in enumerate(reversed(clauses)):
            value = self.node("flat" if depth else "for", name, start, value, *parts)
        return value
