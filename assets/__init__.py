"""Robot and stage files that are installed with the package."""
