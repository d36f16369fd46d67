"""Augmented inverse-probability weighting, from the review model to the one step: see `fit`."""
