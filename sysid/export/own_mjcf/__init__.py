"""The MJCF that a robot was read from, with the identified numbers in it."""
