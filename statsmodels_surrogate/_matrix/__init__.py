"""Passes over the N rows. Dense, sparse and Dask storage differ only in this layer.

Arrays with one entry per row keep the rows on their last axis, so k such vectors are k x N.
"""
