"""MJCF, which MuJoCo compiles for us so that a file means exactly what it means there."""
