"""Which motion to record."""
