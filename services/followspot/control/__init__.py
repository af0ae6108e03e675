"""Follows the target with a mecanum robot, and decides when its wheels may turn."""
