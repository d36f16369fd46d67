"""Dask sources. Each is evaluated once, and its pieces are kept in private files.

Evaluating a source again can give its rows in another order, as after a merge. So rows from two
evaluations are never matched by position, only by their contents.
"""
