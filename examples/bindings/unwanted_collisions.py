"""Go2s shuffle forwards among kerbs. Leaving out the floor by its actor id leaves the collisions that nobody wants."""

import argparse
from collections import Counter

import numpy as np

import genesis_sensors as gs

N_ENVS, ROOM = 16, 4096
LEGS = range(6, 18)
STANCE = np.array((0.0, 0.8, -1.5) * 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    scene = gs.Scene()
    scene.add_entity(gs.morphs.Plane(), name="floor")
    kerb = scene.add_entity(gs.morphs.Box(size=(0.1, 1, 0.16), fixed=True), name="kerb")
    robot = scene.add_entity(gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf", pos=(0, 0, 0.33)))
    scene.build(n_envs=N_ENVS)
    kerb.set_pos([(distance, 0, 0.08) for distance in np.linspace(0.3, 0.8, N_ENVS)])
    robot.set_dofs_position(STANCE, LEGS)
    robot.control_dofs_position(STANCE, LEGS)
    robot.set_friction(0.2)
    robot.set_dofs_velocity(1.2, 0)

    with scene.create_contact_binding("/envs/*/go2/*", max_contact_data_count=ROOM) as binding:
        forces, positions, normals, gaps = (np.zeros((ROOM, width), np.float32) for width in (1, 3, 3, 1))
        layout, actors = np.zeros((binding.sensor_count, 2), np.int32), np.zeros((ROOM, 2), np.uint64)

        def step() -> np.ndarray:
            """The actor ids of each contact's two sides."""
            scene.step()
            return actors[: binding.read_raw_contact_data(forces, positions, normals, gaps, layout, actors)]

        for _ in range(5):  # each robot lands on its own environment's floor, which shows us that floor's id
            seen = np.unique(step()[:, 1])
        floors = seen[[path.endswith("/floor") for path in binding.get_other_actor_paths_from_ids(seen)]]

        unwanted: Counter[tuple[str, str]] = Counter()
        for _ in range(100):
            pairs = step()
            for pair in np.unique(pairs[~np.isin(pairs[:, 1], floors)], axis=0):
                link, other = binding.get_other_actor_paths_from_ids(pair)
                unwanted[link, other] += 1

    for (link, other), steps in sorted(unwanted.items()):
        print(f"{link} hit {other} for {steps} steps")
    print(f"{len({link.split('/')[2] for link, _ in unwanted})} of {N_ENVS} robots had an unwanted collision.")


if __name__ == "__main__":
    main()
