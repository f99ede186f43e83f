"""Batched rigid-body simulation with contact, force and torque sensors."""
