"""A formula's text as terms. Only its compound parts go to patsy, which overflows at 500 terms."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from tokenize import TokenError
from typing import Any

import patsy
from patsy.parse_formula import parse_formula

from ..._typing import Array
from ...exceptions import InputError
from .. import checks
from ..wording import unknown

QUOTED = re.compile(r"""Q\(\s*(['"])([^'"]*)\1\s*\)""")
TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[-+~()\[\]{}]""")


@dataclass(frozen=True)
class Symbol:
    """A factor: a column of the data if ``bare``, else Python code."""

    text: str
    bare: bool
    name: str = field(compare=False)


Term = tuple[Symbol, ...]


def _split(text: str, operators: str) -> Iterator[tuple[str, str]]:
    """Cut at the operators outside brackets and quotes, giving (operator, what follows it)."""
    depth, start, operator = 0, 0, ""
    for token in TOKEN.finditer(text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth == 0 and token[0] in operators:
            yield operator, text[start : token.start()].strip()
            start, operator = token.end(), token[0]
    yield operator, text[start:].strip()


def symbol(code: str, columns: Collection[str]) -> Symbol:
    quoted = QUOTED.fullmatch(code)
    column = quoted[2] if quoted else code
    return Symbol(column, True, code) if column in columns else Symbol(code, False, code)


def sides(formula: str) -> tuple[str, str]:
    parts = [text for _, text in _split(formula, "~")] if isinstance(formula, str) else []
    if len(parts) != 2 or not all(parts):
        raise InputError(f"The formula must read 'outcome ~ covariates', not {formula!r}.")
    return parts[0], parts[1]


def has_dot(text: str) -> bool:
    return any(chunk == "." for _, chunk in _split(text, "+-"))


def parse(text: str, columns: Collection[str], dot: Sequence[str] = ()) -> list[Term]:
    """The terms of a right-hand side, in order; the intercept is the empty term."""
    terms: dict[frozenset[Symbol], Term] = {frozenset(): ()}
    chunks, dotted = list(_split(text, "+-")), has_dot(text)
    if any(sign and not chunk for sign, chunk in chunks):  # in "x + -1", R and patsy disagree
        raise InputError(f"A term is missing after a + or a - in {text!r:.200}.")
    for sign, chunk in chunks:
        adding, found = sign != "-", list[Term]()
        if chunk in ("0", "1"):
            adding, found = adding == (chunk == "1"), [()]
        elif chunk == ".":
            found = [(Symbol(c, True, c),) for c in dot]
        elif (single := symbol(chunk, columns)).bare:
            found = [(single,)]
        elif chunk:
            # Brackets may hold a 0 or a 1, so patsy is told whether there is an intercept so far.
            found = [term for term in _compound(chunk, columns) if term]
            if chunk.startswith("("):
                before = f"{int(frozenset() in terms)} {sign} " if sign else ""
                if () in _compound(before + chunk, columns):
                    terms[frozenset()] = ()
                else:
                    terms.pop(frozenset(), None)
            if not adding and (dotted or chunk.isidentifier()):
                # Ignoring a misspelt name would silently keep the column that it stands for.
                for term in found:
                    if frozenset(term) not in terms and not all(s.bare for s in term):
                        raise unknown(chunk, "a column of the data", columns)
        for term in found:
            if adding:
                terms.setdefault(frozenset(term), term)
            else:
                terms.pop(frozenset(term), None)
    return list(terms.values())


def _compound(chunk: str, columns: Collection[str]) -> list[Term]:
    try:
        tree = parse_formula(chunk)
        _expand(tree)
        terms = patsy.ModelDesc.from_formula(tree).rhs_termlist
    except RecursionError:
        raise InputError(
            f"'{chunk[:40]}...' has too many terms inside one bracket. Split it into several."
        ) from None
    except (patsy.PatsyError, TokenError, SyntaxError) as error:
        raise InputError(
            f"Cannot read {chunk!r} in the formula: {getattr(error, 'message', error)}. Write a "
            'column whose name is not a Python name as Q("name").'
        ) from None
    if any(factor.code == "." for term in terms for factor in term.factors):
        raise InputError(f"'.' must stand alone in a formula, not inside {chunk!r}.")
    return [tuple(symbol(factor.code, columns) for factor in term.factors) for term in terms]


def _expand(node: Any) -> set[frozenset[str]]:
    """The terms that patsy would make, giving up as soon as there are too many."""
    if not node.args:
        return {frozenset([node.token.extra])} if node.type == "PYTHON_EXPR" else set()
    left = _expand(node.args[0])
    if len(node.args) == 1:
        return left
    if node.type == "**":
        power, terms = str(getattr(node.args[1].token, "extra", "")), left
        for _ in range(min(int(power), len(left)) - 1 if power.isdigit() else 0):
            terms = _products(terms, left)
        return terms
    right = _expand(node.args[1])
    if node.type == ":":
        return _products(left, right)
    if node.type == "*":
        return left | right | _products(left, right)
    if node.type == "/":
        return left | _products({frozenset().union(*left)}, right)
    return left - right if node.type == "-" else left | right


def _products(left: set[frozenset[str]], right: set[frozenset[str]]) -> set[frozenset[str]]:
    terms: set[frozenset[str]] = set()
    for term in left:
        terms.update(term | other for other in right)
        if len(terms) > checks.MAX_COLUMNS:
            raise InputError(
                f"The formula expands to more than {checks.MAX_COLUMNS:,} terms, and that is the "
                "limit on columns. Use fewer interactions."
            )
    return terms


def term_name(term: Term) -> str:
    return ":".join(s.name for s in term) or "Intercept"


def constraints(given: Any, names: list[str]) -> tuple[Array, Array]:
    """R and q of the hypothesis R b = q, given in any form that statsmodels takes."""
    found = patsy.DesignInfo(names).linear_constraint(given)
    return found.coefs, found.constants[:, 0]
