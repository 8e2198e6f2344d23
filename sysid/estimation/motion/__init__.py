"""The output-error estimator: simulate the arm from its commands or torques, and minimise the error of position."""
