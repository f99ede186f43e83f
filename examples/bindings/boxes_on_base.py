"""Boxes fall on a base in a USD stage. A binding gives their net forces, the force matrix, and who touches whom."""

import argparse

import numpy as np

import genesis_sensors as gs

BOXES = ["/World/Cube", "/World/Crate", "/World/Parcel"]
OTHERS = ["/World/Ground", "/World/Base", *BOXES]
ROOM = 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    scene = gs.Scene(gs.options.SimOptions(dt=1 / 60))
    scene.add_stage(gs.morphs.USD(file="usd/boxes_on_base.usda"))
    scene.build()

    net, matrix = np.zeros((len(BOXES), 3), np.float32), np.zeros((len(BOXES), len(OTHERS), 3), np.float32)
    forces, positions, normals, separations = (np.zeros((ROOM, width), np.float32) for width in (1, 3, 3, 1))
    layout, actors = np.zeros((len(BOXES), 2), np.int32), np.zeros((ROOM, 2), np.uint64)
    with scene.create_contact_binding(BOXES, OTHERS * len(BOXES), len(OTHERS), ROOM) as binding:
        for _ in range(120):
            scene.step()
        binding.read_net_forces(net)
        binding.read_force_matrix(matrix)
        binding.read_raw_contact_data(forces, positions, normals, separations, layout, actors)
        others = binding.get_other_actor_paths_from_ids(actors[:, 1])

    print(f"{'upward force (N)':16}{'net':>10}" + "".join(f"{path:>15}" for path in OTHERS))
    for path, total, row in zip(BOXES, net, matrix):
        print(f"{path:16}{total[2]:10.1f}" + "".join(f"{force:15.1f}" for force in row[:, 2]))
    for path, (count, start) in zip(BOXES, layout):
        print(f"{path} touches {' and '.join(sorted(set(others[start : start + count])))} at {count} points")


if __name__ == "__main__":
    main()
