"""The Python side of a built scene: packing it into an arena, launching its kernels, and moving data in and out."""
