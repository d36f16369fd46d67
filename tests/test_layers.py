"""Imports point only down the layers, and each library stays in its own."""

import ast
from pathlib import Path

import pytest

import statsmodels_surrogate

ROOT = Path(statsmodels_surrogate.__file__).parent
LAYERS = [
    "public",
    "_interface",
    "_saving",
    "_report",
    "_analyses",
    "_inputs",
    "_inference",
    "_estimation",
    "_equations",
    "_study",
    "_numerics",
    "_progress",
    "_matrix",
    "exceptions",
    "_typing",
]
ABOVE_THE_STATISTICS = set(LAYERS[: LAYERS.index("_inference")])
ALLOWED = {
    "patsy": {"_inputs"},
    "dask": {"_matrix"},
    "distributed": {"_matrix"},
    "matplotlib": {"_report", "_interface", "public"},
    "pandas": ABOVE_THE_STATISTICS,
    "statsmodels": ABOVE_THE_STATISTICS | {"_inference", "exceptions"},
    "sklearn": set(),
}


def layer_of(parts):
    name = parts[0].removesuffix(".py")
    return name if name in LAYERS else "public"


def imports(path):
    """Each import as (whether it is the package's own, the parts of its name)."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((False, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = list(package[: len(package) - node.level + 1]) if node.level else []
            for alias in node.names:
                yield node.level > 0, [*base, *(node.module or alias.name).split(".")]


@pytest.mark.parametrize("path", sorted(ROOT.rglob("*.py")), ids=lambda p: str(p.relative_to(ROOT)))
def test_imports(path):
    layer = layer_of(path.relative_to(ROOT).parts)
    for own, parts in imports(path):
        if own:
            assert layer_of(parts) in LAYERS[LAYERS.index(layer) :], parts
        else:
            assert layer in ALLOWED.get(parts[0], {layer}), parts
