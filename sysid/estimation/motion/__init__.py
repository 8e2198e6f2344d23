"""The output-error estimator: it simulates the arm from its commands or torques, and minimises the error of position."""
