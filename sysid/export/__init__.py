"""A Fit as URDF or MJCF."""
