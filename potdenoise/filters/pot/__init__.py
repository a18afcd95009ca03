"""The paper: the Product of Student-t model, its training and its iterated Wiener filter."""
