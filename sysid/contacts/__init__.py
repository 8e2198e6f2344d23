"""Torque from outside the arm: when it was touched, where, and how hard."""
