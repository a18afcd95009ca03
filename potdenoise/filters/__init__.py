"""The cascade, the paper's filter and wiener2, and what wraps them."""
