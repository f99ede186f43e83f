"""Links, joints and geoms as plain NumPy records, and what is worked out from them. No Taichi."""
