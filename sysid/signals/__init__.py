"""Cleaning, resampling, filtering and differentiating a log."""
