"""Fitting a Product of Student-t model by contrastive divergence."""
