"""The formula's parser. It only builds the records below: no part of a formula is ever run."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, NoReturn

from icurisk.errors import UsageError, suggestion
from icurisk.sources.names import folded

MAX_CHARACTERS, MAX_DEPTH, MAX_TERMS, MAX_ORDER = 10_000, 10, 300, 3
MAX_KNOTS = 20
_USUAL_KNOTS = {"rcs": 5, "s": 10}

_TOKEN = re.compile(
    r"""\s*(?:(?P<sign>[+*:()~,=])|`(?P<name>[^`]+)`|"(?P<text>[^"]*)"|'(?P<other>[^']*)'"""
    r"""|(?P<number>-?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)(?=\s*(?:[+*:()~,=]|$))"""
    r"""|(?P<word>[^+*:()~,=`"'\s][^+*:()~,=`"']*))"""
)
# Headers match without their punctuation, so `-age` would otherwise pass for the column `age`.
_OTHER_OPERATOR = re.compile(r"^[-/!]|\s[-/]|[-/]\s|[-/]$|[\^|]|%\w+%|^\.$")
_CATEGORY_FUNCTIONS = ("factor", "as.factor", "relevel", "catg", "C")
_FUNCTIONS = ("rcs", "s", "log", *_CATEGORY_FUNCTIONS)


@dataclass(frozen=True)
class Factor:
    """One variable in one form."""

    name: str
    kind: Literal["plain", "category", "rcs", "s"] = "plain"
    log_after: float | None = None
    """For ln(x + this)."""
    knots: int | tuple[float, ...] = 0
    """Their number, or their places."""
    reference: str | None = None


Term = tuple[Factor, ...]


@dataclass(frozen=True)
class Formula:
    terms: tuple[Term, ...]
    """Main effects first, then interactions by their order."""
    outcome: str | None = None

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(factor.name for factor in self.factors))

    @property
    def has_smooths(self) -> bool:
        return any(factor.kind == "s" for factor in self.factors)


class _Token(NamedTuple):
    kind: str
    text: str
    place: int


def looks_like_formula(model: str) -> bool:
    """Whether this stands for a formula, where a model's name is expected."""
    return any(sign in model for sign in "~+*:(")


def parse_formula(text: str) -> Formula:
    if len(text) > MAX_CHARACTERS:
        raise UsageError(
            f"The formula has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}."
        )
    return _Parser(text.rstrip()).formula()


class _Parser:
    """formula = [name ~] sum; sum = product {+ product}; product = chain {* chain};
    chain = atom {: atom}; atom = (sum) | 1 | factor."""

    def __init__(self, text: str) -> None:
        self.text, self.at, self.depth = text, 0, 0
        self.spellings: dict[str, str] = {}
        self.tokens: list[_Token] = []
        place = 0
        while place < len(text):
            found = _TOKEN.match(text, place)
            if found is None:
                self.fail("a quotation mark or backtick has no partner", place)
            kind = found.lastgroup or ""
            word = found[kind].strip()
            self.tokens.append(
                _Token({"sign": word, "other": "text"}.get(kind, kind), word, found.start(kind))
            )
            place = found.end()
        self.tokens += [_Token("end", "", len(text))] * 2

    def fail(self, cause: str, place: int | None = None) -> NoReturn:
        place = self.tokens[self.at].place if place is None else place
        rest = " ".join(self.text[place : place + 24].split())
        where = f"at character {place + 1} ('{rest}')" if rest else "at its end"
        raise UsageError(f"The formula cannot be read {where}: {cause}.")

    def accept(self, *kinds: str) -> _Token | None:
        token = self.tokens[self.at]
        if token.kind not in kinds:
            return None
        self.at += 1
        return token

    def expect(self, what: str, *kinds: str) -> _Token:
        return self.accept(*kinds) or self.fail(f"expected {what}")

    def followed_by(self, kind: str) -> bool:
        return self.tokens[self.at + 1].kind == kind

    def formula(self) -> Formula:
        outcome = self.name() if self.followed_by("~") else None
        self.accept("~")
        terms = self.sum()
        self.expect("+, * or :. Put a name with other signs in `backticks`", "end")
        if not terms:
            self.fail("it names no predictor", 0)
        return Formula(self.distinct(sorted(self.with_categories(terms), key=len)), outcome)

    def sum(self) -> tuple[Term, ...]:
        terms = self.product()
        while self.accept("+"):
            terms = self.distinct([*terms, *self.product()])
        return terms

    def product(self) -> tuple[Term, ...]:
        terms = self.chain()
        while self.accept("*"):
            others = self.chain()
            terms = self.distinct([*terms, *others, *self.crossed(terms, others)])
        return terms

    def chain(self) -> tuple[Term, ...]:
        terms = self.atom()
        while self.accept(":"):
            terms = self.crossed(terms, self.atom())
        return terms

    def atom(self) -> tuple[Term, ...]:
        if self.accept("("):
            self.descend()
            terms = self.sum()
            self.close()
            return terms
        if number := self.accept("number"):
            if number.text != "1":
                cause = "the intercept always stays. Put a name that is a number in `backticks`"
                self.fail(cause, number.place)
            return ()
        return ((self.factor(),),)

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.fail(f"brackets may be nested {MAX_DEPTH} deep")

    def close(self) -> None:
        self.expect("a closing bracket", ")")
        self.depth -= 1

    def name(self) -> str:
        token = self.expect("a column's name", "word", "name")
        if token.kind == "word" and _OTHER_OPERATOR.search(token.text):
            cause = "the operators are +, * and :. Put a name with other signs in `backticks`"
            self.fail(cause, token.place)
        if not token.text:
            self.fail("expected a column's name", token.place)
        return self.spellings.setdefault(folded(token.text), token.text)

    def number(self) -> float:
        token = self.expect("a number", "number")
        if not math.isfinite(float(token.text)):
            self.fail("the number is too large", token.place)
        return float(token.text)

    def factor(self) -> Factor:
        _, function, place = token = self.tokens[self.at]
        if token.kind != "word" or not self.followed_by("("):
            return Factor(self.name())
        if function not in _FUNCTIONS:
            hint = suggestion(function, _FUNCTIONS[:4])
            cause = f"there is no function '{function[:40]}'. {hint}"
            self.fail(f"{cause} Put a name with brackets in `backticks`", place)
        self.at += 2
        self.descend()
        inner = self.factor()
        if function in _CATEGORY_FUNCTIONS and inner.kind == "category":
            inner = Factor(inner.name, reference=inner.reference)
        if inner.kind != "plain" or (inner.log_after is not None and function not in _USUAL_KNOTS):
            self.fail("only log() can stand inside another function: rcs() or s()", place)
        if function == "log":
            made = replace(inner, log_after=self.number() if self.accept("+") else 0.0)
        elif function in _USUAL_KNOTS:
            made = replace(
                inner, kind="s" if function == "s" else "rcs", knots=self.knots(function)
            )
        else:
            made = replace(inner, kind="category", reference=self.reference() or inner.reference)
        self.close()
        return made

    def has_argument(self, *keywords: str) -> bool:
        if not self.accept(","):
            return False
        if self.followed_by("="):
            if self.tokens[self.at].text == "by":
                self.fail("for a smooth in each level, write group + s(x):group")
            if self.tokens[self.at].text not in keywords:
                self.fail(f"the only argument here is {keywords[0]}")
            self.at += 2
        return True

    def knots(self, function: str) -> int | tuple[float, ...]:
        if not self.has_argument("k", "knots", "nk", "parms"):
            return _USUAL_KNOTS[function]
        first = self.tokens[self.at]
        if function == "rcs" and first.text == "c" and self.followed_by("("):
            self.at += 2
            places = [self.number()]
            while self.accept(","):
                places.append(self.number())
            self.expect("a closing bracket", ")")
            if not 3 <= len(set(places)) == len(places) <= MAX_KNOTS:
                self.fail(f"give from 3 to {MAX_KNOTS} different knots", first.place)
            return tuple(sorted(places))
        count = self.number()
        if count not in range(3, MAX_KNOTS + 1):
            self.fail(f"the number of knots must be from 3 to {MAX_KNOTS}", first.place)
        return int(count)

    def reference(self) -> str | None:
        if not self.has_argument("ref", "reference"):
            return None
        return self.expect("the reference level", "text", "word", "number", "name").text

    def crossed(self, left: tuple[Term, ...], right: tuple[Term, ...]) -> tuple[Term, ...]:
        if len(left) * len(right) > MAX_TERMS:
            self.fail(f"it may expand to at most {MAX_TERMS} terms")
        terms = [tuple(dict.fromkeys(one + other)) for one in left for other in right]
        for term in terms:
            if len(term) > MAX_ORDER:
                self.fail(f"an interaction may join at most {MAX_ORDER} variables")
            kinds = sorted(factor.kind for factor in term)
            if "s" in kinds and kinds[:-1] not in ([], ["plain"], ["category"]):
                self.fail("s() can interact only with one category. Use rcs() there")
        return self.distinct(terms)

    def distinct(self, terms: list[Term]) -> tuple[Term, ...]:
        first: dict[frozenset[Factor], Term] = {}
        for term in terms:
            first.setdefault(frozenset(term), term)
        if len(first) > MAX_TERMS:
            self.fail(f"it may expand to at most {MAX_TERMS} terms")
        return tuple(first.values())

    def with_categories(self, terms: tuple[Term, ...]) -> list[Term]:
        """A variable that is a category once is one everywhere, with one reference."""
        factors = [factor for term in terms for factor in term]
        declared = sorted(
            (f for f in factors if f.kind == "category"), key=lambda f: bool(f.reference)
        )
        categories = {factor.name: factor for factor in declared}
        for factor in factors:
            chosen = categories.get(factor.name, factor)
            if factor not in (chosen, Factor(factor.name), Factor(factor.name, "category")):
                raise UsageError(
                    f"The formula makes '{factor.name}' a category, and also uses it in another "
                    "way. Give it one form, with one reference."
                )
        return [tuple(dict.fromkeys(categories.get(f.name, f) for f in term)) for term in terms]
