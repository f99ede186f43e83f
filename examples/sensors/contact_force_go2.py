"""A Go2 stands on a plane, and sensors on its feet read its weight."""

import argparse

import torch
from tqdm import trange

import genesis_sensors as gs

FEET = ("FL_foot", "FR_foot", "RL_foot", "RR_foot")
STANCE = (0.0, 0.8, -1.5) * 4
LEG_DOFS = range(6, 18)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n-envs", type=int, default=4096, help="0 is one environment, without a batch axis")
    parser.add_argument("--no-force", action="store_true", help="use Contact in place of ContactForce")
    parser.add_argument("--seconds", type=float, default=3.0)
    args = parser.parse_args()

    gs.init(backend=gs.cpu)
    scene = gs.Scene(sim_options=gs.options.SimOptions(dt=0.005))
    scene.add_entity(gs.morphs.Plane())
    robot = scene.add_entity(gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf", pos=(0, 0, 0.34), links_to_keep=FEET))
    for foot in FEET:
        place = {"entity_idx": robot.idx, "link_idx_local": robot.get_link(foot).idx_local}
        scene.add_sensor(
            gs.sensors.Contact(**place) if args.no_force else gs.sensors.ContactForce(**place, frame="world")
        )
    scene.build(n_envs=args.n_envs)

    robot.set_dofs_kp(60, LEG_DOFS)
    robot.set_dofs_kv(3, LEG_DOFS)
    robot.set_dofs_position(STANCE, LEG_DOFS)
    robot.control_dofs_position(STANCE, LEG_DOFS)
    for _ in trange(round(args.seconds / scene.dt), unit="step"):
        scene.step()

    readings = scene.read_sensors()
    if args.no_force:
        print_contacts(readings[gs.sensors.types.Contact].reshape(-1, 4))
    else:
        print_forces(readings[gs.sensors.types.ContactForce].reshape(-1, 4, 3), 9.81 * float(robot.get_mass()))


def print_contacts(touching: torch.Tensor) -> None:
    for foot, column in zip(FEET, touching.T):
        print(f"{foot}  touches in {int(column.sum())} of {len(column)} environments")


def print_forces(forces: torch.Tensor, weight: float) -> None:
    for foot, (x, y, z) in zip(FEET, forces[0].tolist()):
        print(f"{foot}  ({x:7.2f}, {y:7.2f}, {z:7.2f}) N")
    carried = forces[..., 2].sum(dim=1)
    worst = float((carried / weight - 1).abs().max())
    print(f"The feet carry {carried[0]:.2f} N of a weight of {weight:.2f} N.")
    print(f"The largest error in {len(carried)} environments is {worst:.4%}.")


if __name__ == "__main__":
    main()
