"""The rigid-body solver: its tables, and the stages of a step."""
