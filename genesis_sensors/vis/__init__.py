"""Pictures of a scene. A `Stage` turns its state into scenery and frames, which cameras and the viewer draw."""
