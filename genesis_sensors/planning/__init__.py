"""Searches in joint space, on the host and in float64: inverse kinematics and paths. They change nothing in a scene."""
