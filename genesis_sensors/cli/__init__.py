"""The commands of `python -m genesis_sensors`."""
