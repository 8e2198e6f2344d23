"""The PyBullet plant, its sensors, and scenarios."""
