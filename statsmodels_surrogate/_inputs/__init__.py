"""Frames and formulas in, checked arrays and names out. The only importer of patsy."""
