"""URDF, and xacro that expands to it."""
