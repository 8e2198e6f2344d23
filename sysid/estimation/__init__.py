"""From logs to a Posterior. What is here serves every estimator; `torque` is the one that fits the torque."""
