"""A scene's state, kept in memory or in a file."""
