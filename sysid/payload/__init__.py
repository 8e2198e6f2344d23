"""Payload identification: a load's ten inertial parameters, from an arm's Posterior and a log with the load."""
