"""Summaries, tables and plots, of numbers that the analyses have computed."""
