"""Summaries and plots."""

from .report import Report
from .table import Table

__all__ = ["Report", "Table"]
