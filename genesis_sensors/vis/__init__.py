"""Pictures of a scene. A `DrawnScene` turns its state into scenery and frames, which cameras and the viewer draw."""
