"""Solvers. They know a loss and its curvature, but no statistics; each says if it converged."""
