"""Estimating equations: a model's pilot, its information and its rows' score contributions."""
