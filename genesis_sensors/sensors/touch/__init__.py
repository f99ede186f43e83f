"""Sensors of touch, whose readings are arrays: the tactile pad, probes and taxels."""
