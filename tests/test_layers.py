"""Imports point only down the layers, and each library stays in its own."""

import ast
from pathlib import Path

import pytest

import statsmodels_surrogate

ROOT = Path(statsmodels_surrogate.__file__).parent
LAYERS = ["_planning", "_reporting", "_inputs", "_estimation", "_cohort", "_typing"]
ALLOWED = {
    "patsy": {"_inputs"},
    "dask": {"_cohort"},
    "matplotlib": {"_reporting", "top"},
    "pandas": {"_inputs", "_reporting", "_planning", "datasets", "top"},
    "statsmodels": {"_reporting", "top"},
    "sklearn": set(),
}


@pytest.mark.parametrize("path", sorted(ROOT.rglob("*.py")), ids=lambda p: str(p.relative_to(ROOT)))
def test_imports(path):
    layer = "top" if path.parent == ROOT else path.parent.name
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == 2:
            assert (
                node.module.split(".")[0]
                in LAYERS[LAYERS.index(layer) + 1 if layer in LAYERS else -1 :]
            )
        elif isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            library = getattr(node, "module", node.names[0].name).split(".")[0]
            assert layer in ALLOWED.get(library, {layer})
