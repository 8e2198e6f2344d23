"""From a fit's base parameters to masses, lengths and inertias that a real arm can have."""
