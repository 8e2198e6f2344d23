"""Linear regression on any Φ and y."""
