"""The equation-error estimator: it fits the logged torque to the inverse dynamics of the logged motion."""
