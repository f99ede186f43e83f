"""What sensors ask of geoms' surfaces: where rays meet them, and how far they are from a point. All of it runs for
one environment, in doubles. None of it is in the step."""
