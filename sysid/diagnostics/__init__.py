"""What is wrong with a log or a fit: the cause, its evidence and its remedy."""
