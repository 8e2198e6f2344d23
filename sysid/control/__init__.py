"""Controllers generated from a Fit."""
