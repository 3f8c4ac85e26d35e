"""R's notation for a model, parsed and never evaluated.

formula     = [variable] "~" sum
sum         = crossing {("+" | "-") crossing}
crossing    = interaction {"*" interaction}
interaction = operand {":" operand}
operand     = variable | "." | "1" | "(" sum ")"
variable    = column | function "(" column ")" | "I(" column "^" number ")" | "ns(" column "," number ")"
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from models.errors import InvalidInputError, listing, over_limit, quote, suggestion
from models.spec import Limits
from models.tables.table import clean_name, match_names
from models.terms.factors import MOST_FACTORS
from models.terms.functions import FUNCTIONS
from models.terms.names import QUOTED, unquoted
from models.terms.splines import MOST_DF

_LONGEST = 20_000  # Characters: room for a thousand columns by name. More are better written as a dot.
_DEEPEST = 20  # Brackets within brackets. People use two or three.
_MOST_WORK = 40  # Times `max_terms`: the terms that may be handled in all, as brackets can make and cancel many.
_CALLS = [*FUNCTIONS, "I", "factor", "ns"]
_TOKEN = re.compile(rf"(?P<quoted>{QUOTED})|(?P<word>[\w.]+)|(?P<sign>\S)", re.DOTALL)
_ADVICE = {
    "^": "Write a power as I(x^2), and interactions with '*' or ':'.",
    "/": "Write a / b as a + b + a:b.",
    "|": "There are no random effects; name the groups' column in 'cluster'.",
    "`": "A backtick is not closed.",
}


class Variable(NamedTuple):
    """A column, or a function of one."""

    column: str
    function: str = ""
    """Empty for the column itself; otherwise as it is written, such as `log` or `I`."""
    number: int = 1
    """The power in `I`, or the degrees of freedom in `ns`."""

    def __str__(self) -> str:
        match self.function:
            case "":
                return self.column
            case "I":
                return f"I({self.column}^{self.number})"
            case "ns":
                return f"ns({self.column}, {self.number})"
        return f"{self.function}({self.column})"


Term: TypeAlias = tuple[Variable, ...]
"""One variable, or an interaction of several."""

_Terms: TypeAlias = dict[frozenset[Variable], None]
"""Distinct terms in order. `a:b` and `b:a` are one."""


@dataclass(frozen=True)
class WrittenFormula:
    """A formula multiplied out, with each column under its name in the table."""

    target: Variable | None
    terms: list[Term]
    """In R's order: main effects first, then pairs, and so on."""
    named: frozenset[str]
    """The columns that the right side spells out."""
    has_dot: bool


def parse_formula(text: str, columns: list[str], limits: Limits) -> WrittenFormula:
    if len(text) > _LONGEST:
        detail = f"The formula has {len(text):,} characters; the limit is {_LONGEST:,}. Write '.' for all columns."
        raise InvalidInputError("invalid_formula", detail)
    return _Parser(text, columns, limits).formula()


class _Token(NamedTuple):
    kind: str
    """`quoted`, `word`, `sign` or `end`."""
    text: str
    start: int


class _Parser:
    """Recursive descent, with one method for each rule of the grammar."""

    def __init__(self, text: str, columns: list[str], limits: Limits) -> None:
        self._text, self._columns, self._limits = text, columns, limits
        self._exact = set(columns)
        matches = _TOKEN.finditer(text)
        self._tokens = [_Token(str(m.lastgroup), m[str(m.lastgroup)], m.start()) for m in matches]
        self._tokens.append(_Token("end", "", len(text)))
        self._position = self._depth = self._work = 0
        self._target: Variable | None = None
        self._appearance: dict[Variable, int] = {}
        self._named: set[str] = set()
        self._has_dot = False

    def formula(self) -> WrittenFormula:
        if not any(token.text == "~" for token in self._tokens):
            raise InvalidInputError("invalid_formula", "The formula has no '~'. Write it as target ~ a + b.")
        if not self._takes("~"):
            self._target = self._left_side()
        terms = self._sum()
        if self._next.kind != "end":
            raise self._unexpected("one of + - * :")
        ordered = [tuple(sorted(term, key=self._appearance.__getitem__)) for term in terms if term]
        return WrittenFormula(self._target, sorted(ordered, key=len), frozenset(self._named), self._has_dot)

    def _left_side(self) -> Variable:
        first, advice = self._next, "The left side is the target's column; for counts, use 'weights'."
        if first.text == "cbind":
            raise self._refusal(first, advice)
        target = self._variable()
        if target.function not in ("", "factor"):
            raise self._refusal(first, advice)
        self._expect("~")
        return target

    def _sum(self) -> _Terms:
        terms = self._crossing()
        while True:
            if self._takes("+"):
                terms |= self._crossing()
            elif self._takes("-"):
                first = self._next
                for term in self._crossing():
                    if not term:
                        raise self._needs_intercept(first)
                    terms.pop(term, None)
            else:
                return terms

    def _crossing(self) -> _Terms:
        terms = self._interaction()
        while self._takes("*"):
            others = self._interaction()
            terms = terms | others | self._products(terms, others)
        return terms

    def _interaction(self) -> _Terms:
        terms = self._operand()
        while self._takes(":"):
            terms = self._products(terms, self._operand())
        return terms

    def _operand(self) -> _Terms:
        first = self._next
        if self._takes("("):
            self._depth += 1
            if self._depth > _DEEPEST:
                raise self._refusal(first, f"Brackets may be nested {_DEEPEST} deep at most.")
            terms = self._sum()
            self._expect(")")
            self._depth -= 1
            return terms
        if self._takes("."):
            self._has_dot = True
            target = self._target and self._target.column
            return self._main_effects(Variable(name) for name in self._columns if name != target)
        if self._takes("1"):
            return {frozenset(): None}
        if self._sees("0") or (self._sees("-") and self._sees("1", ahead=1)):
            raise self._needs_intercept(first)
        variable = self._variable()
        self._named.add(variable.column)
        return self._main_effects([variable])

    def _variable(self) -> Variable:
        call = self._next
        if call.kind != "word" or not self._sees("(", ahead=1):
            return Variable(self._column())
        if call.text not in _CALLS:
            known = f"The functions are {listing(_CALLS)}."
            raise self._refusal(call, f"{quote(call.text)} is not a function.{suggestion(call.text, _CALLS)} {known}")
        self._position += 2
        column, number = self._column(), 1
        if call.text == "I" and self._takes("^"):
            number = self._whole_number("The power", self._limits.max_degree)
        elif call.text == "ns":
            self._expect(",", "Write ns(x, 3) for a spline with three degrees of freedom.")
            if self._takes("df"):
                self._expect("=")
            number = self._whole_number("The spline's df", MOST_DF)
        self._expect(")", "A function takes one column as it is; compute anything else in the table.")
        return Variable(column) if (call.text, number) == ("I", 1) else Variable(column, call.text, number)

    def _column(self) -> str:
        token = self._next
        if token.kind not in ("word", "quoted"):
            raise self._unexpected("a column")
        self._position += 1
        if self._sees("("):
            raise self._refusal(token, "A function takes a column, not another function.")
        name = clean_name(unquoted(token.text))
        found = name if name in self._exact else match_names([name], self._columns)[0]
        if found is None:
            raise self._no_column(token, name)
        return found

    def _whole_number(self, what: str, most: int) -> int:
        token = self._next
        if not re.fullmatch("[0-9]{1,9}", token.text) or not 1 <= int(token.text) <= most:
            raise self._refusal(token, f"{what} must be a whole number from 1 to {most}.")
        self._position += 1
        return int(token.text)

    def _main_effects(self, variables: Iterable[Variable]) -> _Terms:
        terms: _Terms = {}
        for variable in variables:
            self._appearance.setdefault(variable, len(self._appearance))
            terms[frozenset([variable])] = None
        self._spend(len(terms))
        return terms

    def _products(self, left: _Terms, right: _Terms) -> _Terms:
        self._spend(len(left) * len(right))
        products = dict.fromkeys(one | other for one in left for other in right)
        if max(map(len, products), default=0) > MOST_FACTORS:
            last = self._tokens[self._position - 1]
            raise self._refusal(last, f"An interaction may have {MOST_FACTORS} variables at most.")
        return products

    def _spend(self, terms: int) -> None:
        self._work += terms
        if self._work > _MOST_WORK * self._limits.max_terms:
            what = f"The formula multiplies out to over {self._work:,} terms"
            raise over_limit(what, self._limits.max_terms, "max_terms", "Ask for fewer interactions.")

    @property
    def _next(self) -> _Token:
        return self._tokens[self._position]

    def _sees(self, text: str, ahead: int = 0) -> bool:
        return self._tokens[self._position + ahead].text == text

    def _takes(self, text: str) -> bool:
        """Move past the next token if it is this one."""
        found = self._sees(text)
        self._position += found
        return found

    def _expect(self, sign: str, advice: str = "") -> None:
        if not self._takes(sign):
            raise self._unexpected(quote(sign), advice)

    def _unexpected(self, wanted: str, advice: str = "") -> InvalidInputError:
        token = self._next
        found = "the end" if token.kind == "end" else quote(token.text)
        advice = advice or _ADVICE.get(token.text, "")
        return self._refusal(token, f"Expected {wanted} but found {found}. {advice}".strip())

    def _no_column(self, token: _Token, name: str) -> InvalidInputError:
        longer = [column for column in self._columns if self._text.startswith(column, token.start)]
        advice = suggestion(name, self._columns)
        if longer and len(meant := max(longer, key=len)) > len(name):
            advice = f" Put {quote(meant)} in backticks."
        known = f"Its columns are: {listing(self._columns, 20) or 'none'}."
        return self._refusal(token, f"The data has no column {quote(name)}.{advice} {known}", "missing_column")

    def _needs_intercept(self, token: _Token) -> InvalidInputError:
        return self._refusal(token, "Every model has an intercept; it cannot be taken out.")

    def _refusal(self, token: _Token, fault: str, code: str = "invalid_formula") -> InvalidInputError:
        rest = self._text[token.start : token.start + 24]
        place = f"character {token.start + 1} ({quote(rest)})" if rest else "its end"
        return InvalidInputError(code, f"In the formula, at {place}: {fault}")
