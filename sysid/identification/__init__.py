"""From a robot and its logs to a Fit."""
