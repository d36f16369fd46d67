"""What an expression's syntax tree says about the columns that it uses."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count, islice
from types import ModuleType
from typing import Any

from ...exceptions import InputError
from ..wording import unknown

DATA, STATISTIC, VALUE = "_data", "_statistic", "_value"
CLEANERS = {"str", "map", "replace", "apply", "to_numeric", "to_datetime"}
GAP_HANDLERS = {"fillna", "isna", "isnull", "notna", "notnull", "isnan", "nan_to_num"}
CUTTERS = {"cut", "digitize", "bs", "cr", "cc"}
LOOKUPS = {"map", "isin", "replace", "searchsorted", "interp"}
SUMMARIES = {"mean", "median", "std", "var", "min", "max", "sum", "quantile", "percentile"}
SUMMARIES |= {"ptp", "amin", "amax", "average", "iqr", "sem", "norm", "len", "count", "nunique"}
RECODERS = {"map", "replace", "where", "mask", "apply", "to_numeric", "to_datetime"}
TESTS = {"isin", "between", "eq", "ne", "gt", "ge", "lt", "le", "astype"}
SCOPES = ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


def _word(node: ast.AST) -> str:
    """The name of a variable, an attribute or a called function."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _bound(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {n.arg for n in nodes if isinstance(n, ast.arg)}


class _Rewriter(ast.NodeTransformer):
    def __init__(self, columns: Collection[str]) -> None:
        self.columns, self.keys = columns, count()
        self.scopes: list[set[str]] = []

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, SCOPES):
            return super().visit(node)
        self.scopes.append(_bound(node))
        self.generic_visit(node)
        self.scopes.pop()
        return node

    def _lookup(self, column: str) -> ast.AST:
        if column not in self.columns:
            raise unknown(column, "a column of the data", self.columns)
        return ast.Subscript(ast.Name(DATA, ast.Load()), ast.Constant(column), ast.Load())

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_column = node.id in self.columns and not any(node.id in s for s in self.scopes)
        return self._lookup(node.id) if is_column else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(function := node.func, ast.Name):
            if function.id == "Q" and node.args and isinstance(node.args[0], ast.Constant):
                return self._lookup(str(node.args[0].value))
            node.func = ast.Constant(None)  # so that a column named C leaves C() alone
            self.generic_visit(node)
            node.func = function
        else:
            self.generic_visit(node)
        if _word(node).removeprefix("nan") in SUMMARIES and not self.scopes and sources(node):
            arguments: list[ast.expr] = [ast.Constant(next(self.keys)), node]
            return ast.Call(ast.Name(STATISTIC, ast.Load()), arguments, [])
        return node


def rewrite(text: str, columns: Collection[str]) -> ast.AST:
    """Turn columns into lookups, and mark summaries, which new rows must not change."""
    try:
        return _Rewriter(columns).visit(ast.parse(text, mode="eval"))
    except SyntaxError:
        raise InputError(
            f"Cannot read {text!r} in the formula. Write a column whose name is not a Python "
            'name as Q("name").'
        ) from None


class _Folder(ast.NodeTransformer):
    def __init__(self, scope: dict[str, Any], names: Mapping[str, Any], bound: set[str]) -> None:
        self.scope, self.names, self.bound = scope, {**names, **scope}, bound
        self.values: dict[str, Any] = {}

    def visit(self, node: ast.AST) -> Any:
        whole = ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.Compare, ast.IfExp
        if not isinstance(node, (*whole, ast.ListComp, ast.SetComp, ast.DictComp)):
            return self.generic_visit(node)
        free = set(free_names(node))
        if sources(node) or free & self.bound or not free & self.scope.keys():
            return self.generic_visit(node)
        try:
            value = eval(text := ast.unparse(node), self.names)
        except Exception:  # reported when the term is evaluated, if that branch is taken
            return self.generic_visit(node)
        if isinstance(value, Iterator):  # it could be read only once
            return self.generic_visit(node)
        in_module = all(isinstance(self.scope.get(name), ModuleType) for name in free)
        is_code = callable(value) and not hasattr(value, "__patsy_stateful_transform__")
        if in_module and is_code and isinstance(node, ast.Attribute):  # such as np.log
            return node
        self.values[text] = value
        return ast.Subscript(ast.Name(VALUE, ast.Load()), ast.Constant(text), ast.Load())


def fold(tree: ast.AST, scope: dict[str, Any], names: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each part that reads no column by its value, and give the scope that is left.

    ``age - everyone.age.mean()`` then needs one number, stored under its own code, and no table.
    """
    folder = _Folder(scope, names, _bound(tree))
    folder.visit(tree)
    return needed(tree, scope | folder.values)


def needed(tree: ast.AST, scope: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a scope that the code uses."""
    folded = (_key(node, VALUE) for node in ast.walk(tree))
    return {name: scope[name] for name in (*free_names(tree), *folded) if name in scope}


def without_coding(code: str) -> ast.AST:
    """``C(x, contrast, levels)`` as ``C(x)``, for when the coding has been settled."""
    tree = ast.parse(code, mode="eval").body
    if isinstance(tree, ast.Call) and _word(tree) == "C" and tree.args:
        tree.args, tree.keywords = tree.args[:1], []
    return tree


def free_names(tree: ast.AST) -> list[str]:
    known = _bound(tree) | {DATA, STATISTIC, VALUE}
    return list({n.id: 0 for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id not in known})


def _key(node: Any, table: str) -> Any:
    is_lookup = isinstance(node, ast.Subscript) and getattr(node.value, "id", "") == table
    return node.slice.value if is_lookup else None


def _column(node: Any) -> str | None:
    return _key(node, DATA)


def _columns(nodes: Iterable[ast.AST]) -> list[str]:
    return list({column: 0 for column in map(_column, nodes) if column is not None})


def sources(tree: ast.AST) -> list[str]:
    return _columns(ast.walk(tree))


def passed_to(tree: ast.AST, words: Collection[str]) -> list[str]:
    """The columns that reach one of the named methods or functions."""
    return _columns(n for node in ast.walk(tree) if _word(node) in words for n in ast.walk(node))


def unlearnt(tree: ast.AST, learnt: Collection[int]) -> Iterator[ast.AST]:
    """Every node outside the summaries whose values have been fixed."""
    if isinstance(tree, ast.Call) and _word(tree) == STATISTIC:
        if ast.literal_eval(tree.args[0]) in learnt:
            return
        tree = tree.args[1]
    yield tree
    for child in ast.iter_child_nodes(tree):
        yield from unlearnt(child, learnt)


def constants(tree: ast.AST) -> list[Any]:
    """The numbers and text written in the code."""
    if _column(tree) is not None or _key(tree, VALUE) is not None:
        return []
    if isinstance(getattr(tree, "operand", tree), ast.Constant):
        return [eval(ast.unparse(tree))]  # with its sign
    return [value for child in ast.iter_child_nodes(tree) for value in constants(child)]


def recoded_operands(tree: ast.AST) -> Iterator[ast.AST]:
    """Single columns that are recoded and then tested, so that a NaN would turn into False."""
    for node in ast.walk(tree):
        operands: list[ast.expr] = []
        if isinstance(node, ast.Compare):
            operands = [node.left, *node.comparators]
        elif isinstance(node, ast.Attribute) and node.attr in TESTS:
            operands = [node.value]
        yield from (o for o in operands if len(sources(o)) == 1 and passed_to(o, RECODERS))


def tables(tree: ast.AST) -> set[str]:
    """The values in which rows are looked up, as opposed to vectors that run alongside them."""
    calls = (n for n in ast.walk(tree) if isinstance(n, ast.Call) and _word(n) in LOOKUPS)
    return {
        _key(argument, VALUE) or _word(argument)
        for call in calls
        if sources(call)
        for argument in call.args
    }


def _operands(node: ast.AST) -> Iterator[ast.AST]:
    """The node's descendants, apart from any comparison within it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.Compare):
            yield child
            if _column(child) is None and _key(child, VALUE) is None:
                yield from _operands(child)


def holds(value: Any, kind: Any) -> bool:
    """Whether a value, or one of the first in a collection, is of the given type."""
    if isinstance(value, Collection) and not isinstance(value, str | bytes | type):
        return getattr(value, "ndim", 1) > 0 and any(isinstance(v, kind) for v in islice(value, 10))
    return isinstance(value, kind)


def meeting_text(tree: ast.AST, scope: Mapping[str, Any]) -> list[str]:
    """The columns that share a comparison or a call with a string."""
    found = passed_to(tree, {"str"})
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare | ast.Call):
            operands = list(_operands(node))
            values = (
                n.value if isinstance(n, ast.Constant) else scope.get(_key(n, VALUE) or _word(n))
                for n in operands
            )
            if any(holds(value, str | bytes) for value in values):
                found += _columns(operands)
    return list(dict.fromkeys(found))
