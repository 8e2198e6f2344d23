"""A Fit against other logs, against the truth, and in closed loop."""
