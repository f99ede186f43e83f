"""Level floors at z = 0, from x = -1 to 3 and y = -1 to 1, made in many ways. Each has seams at x = 0 and y = 0."""

import numpy as np
import trimesh
from scenes import add_mjcf
from stress_scenes import sheet

import genesis_sensors as gs

QUARTERS = [((x0, y0, -0.1), (x1, y1, 0)) for x0, x1 in ((-1, 0), (0, 3)) for y0, y1 in ((-1, 0), (0, 1))]


def fixed_mesh(mesh, path, **options):
    mesh.export(path)
    return gs.morphs.Mesh(file=path, fixed=True, **options)


def _terrain(x, n_cells):
    return gs.morphs.Terrain(height_field=np.zeros((n_cells + 1, 21)), horizontal_scale=0.1, pos=(x, -1, 0))


def _boxes(corners):
    return [gs.morphs.Box(lower=lower, upper=upper, fixed=True) for lower, upper in corners]


def _sheet(start, stop, cell):
    return sheet(np.arange(start, stop + cell / 2, cell), np.arange(-1, 1 + cell / 2, cell))


FLOORS = {
    "slab": lambda folder: _boxes([((-1, -1, -0.1), (3, 1, 0))]),
    "plane": lambda folder: [gs.morphs.Plane()],
    "boxes": lambda folder: _boxes(QUARTERS),
    "small tiles": lambda folder: _boxes(
        [((-1, -1, -0.1), (0, 1, 0)), ((0.16, -1, -0.1), (3, 1, 0))]
        + [((x, y, -0.02), (x + 0.04, y + 0.2, 0)) for x in np.arange(4) * 0.04 for y in (-0.2, 0)]
    ),
    "terrain": lambda folder: [_terrain(-1, 40)],
    "terrains": lambda folder: [_terrain(-1, 10), _terrain(0, 30)],
    "mesh": lambda folder: [fixed_mesh(_sheet(-1, 3, 0.1), folder / "floor.stl")],
    "fine mesh": lambda folder: [fixed_mesh(_sheet(-1, 3, 0.02), folder / "floor.ply")],
    "mesh with inner walls": lambda folder: [
        fixed_mesh(trimesh.util.concatenate([trimesh.creation.box(bounds=b) for b in QUARTERS]), folder / "floor.stl")
    ],
    "terrain and mesh": lambda folder: [_terrain(-1, 10), fixed_mesh(_sheet(0, 3, 0.5), folder / "floor.obj")],
}


def add_floor(scene, kind, folder, **material):
    if kind == "geoms of a link":
        places = [(np.add(upper, lower) / 2, np.subtract(upper, lower) / 2) for lower, upper in QUARTERS]
        geoms = "".join(
            "<geom type='box' pos='{} {} {}' size='{} {} {}' friction='1e-9'/>".format(*pos, *half)
            for pos, half in places
        )
        return [add_mjcf(scene, f"<body>{geoms}</body>")]
    return [scene.add_entity(morph, gs.materials.Rigid(**material)) for morph in FLOORS[kind](folder)]
