"""A Panda inserts a peg into a socket from an STL file, with 0.1 mm of clearance. It aims up to a millimetre amiss, and
gives way to what its wrist feels: admittance control."""

import argparse
import math
import tempfile
from pathlib import Path
from typing import Any

import torch
import trimesh

import genesis_sensors as gs

ARM, FINGERS = range(7), (7, 8)
PEG_RADIUS, PEG_LENGTH, CLEARANCE = 0.01, 0.08, 1e-4  # m; the clearance is all round
SOCKET_X, SOCKET_HEIGHT, FLOOR_HEIGHT, CHAMFER = 0.5, 0.04, 0.01, 0.0015  # m
TIP = (0.0, 0.0, 0.1029 + 0.065)  # of the peg, in the hand's frame
DOWNWARDS = (0.0, 1.0, 0.0, 0.0)
GRIP, PRESS = 40.0, 5.0  # N
ADMITTANCE = (4e-3, 4e-3, 3e-3, 0.3, 0.3, 0.3)  # m/s for each N, and rad/s for each N m about the tip


def write_socket(file: Path, n_sides: int = 64) -> None:
    """A round block with a blind, chamfered bore. Its flat sides, not its corners, have the clearance."""
    bore, top = (PEG_RADIUS + CLEARANCE) / math.cos(math.pi / n_sides), SOCKET_HEIGHT
    outside = [(0, 0), (0.04, 0), (0.04, top)]
    inside = [(bore + CHAMFER, top), (bore, top - CHAMFER), (bore, FLOOR_HEIGHT), (0, FLOOR_HEIGHT)]
    trimesh.creation.revolve(outside + inside, sections=n_sides).export(file)


def new_scene(file: Path, show_viewer: bool = False) -> tuple[gs.Scene, Any, Any]:
    view = gs.options.ViewerOptions(
        camera_pos=(0.9, -0.3, 0.25), camera_lookat=(SOCKET_X, 0, 0.06), wait_for_browser=True
    )
    scene = gs.Scene(gs.options.SimOptions(dt=0.005), viewer_options=view, show_viewer=show_viewer)
    steel = gs.materials.Rigid(rho=7800, friction=0.3)
    scene.add_entity(gs.morphs.Plane())
    socket = scene.add_entity(gs.morphs.Mesh(file=file, pos=(SOCKET_X, 0, 0), fixed=True), steel)
    return scene, socket, scene.add_entity(gs.morphs.Cylinder(radius=PEG_RADIUS, height=PEG_LENGTH), steel)


def depth_of(peg: Any) -> torch.Tensor:
    return SOCKET_HEIGHT - (peg.get_pos()[..., 2] - PEG_LENGTH / 2)


def drop(file: Path) -> None:
    scene, socket, peg = new_scene(file)
    scene.build()
    peg.set_pos((SOCKET_X, 0, SOCKET_HEIGHT + PEG_LENGTH / 2 + 0.005))
    most = 0.0
    while depth_of(peg) < 0.025 and scene.t < 100:
        scene.step()
        most = max(most, float(socket.get_links_net_contact_force().norm()))
    print(f"Dropped down the axis, the peg falls {depth_of(peg) * 1e3:.1f} mm in, and meets {most:.3f} N on the way.")


def insert(file: Path, n_envs: int, show_viewer: bool) -> None:
    scene, _, peg = new_scene(file, show_viewer)
    panda = gs.morphs.MJCF(file="xml/franka_emika_panda/panda.xml")
    robot = scene.add_entity(panda, gs.materials.Rigid(gravity_compensation=1))
    hand = robot.get_link("hand")
    cell = gs.sensors.ForceTorque(entity_idx=robot.idx, link_idx_local=hand.idx_local, pos_offset=TIP, draw_debug=True)
    wrist = scene.add_sensor(cell)
    scene.build(n_envs=n_envs)

    turns = torch.arange(n_envs, device=gs.device) * 2.4
    misses = torch.stack([turns.cos(), turns.sin()], 1) * torch.linspace(1e-3, 2e-4, n_envs, device=gs.device)[:, None]
    tips = torch.nn.functional.pad(misses, (0, 1)) + torch.tensor(
        (SOCKET_X, 0, SOCKET_HEIGHT + 0.003), device=gs.device
    )
    robot.set_qpos((0.0, -0.3, 0.0, -2.0, 0.0, 1.7, 0.785, PEG_RADIUS, PEG_RADIUS))
    targets = robot.inverse_kinematics(hand, tips, DOWNWARDS, local_point=TIP, pos_tol=1e-5, rot_tol=1e-4)[:, :7]
    robot.set_qpos(targets, ARM)
    peg.set_pos(tips + torch.tensor((0, 0, PEG_LENGTH / 2), device=gs.device))
    robot.control_dofs_position(targets, ARM)
    robot.control_dofs_force(-GRIP, FINGERS)
    for _ in range(100):
        scene.step()

    def wrench() -> torch.Tensor:
        """(environments, 6) that the hand exerts, in the world's axes and about the tip."""
        return torch.cat([gs.utils.geom.transform_by_quat(part, hand.get_quat()) for part in wrist.read()], dim=1)

    wanted = wrench() - torch.tensor((0, 0, PRESS, 0, 0, 0), device=gs.device)  # the tare holds the hand and the peg
    admittance, most = torch.tensor(ADMITTANCE, device=gs.device), torch.zeros(n_envs, device=gs.device)
    for _ in range(800):
        error = wanted - wrench()
        jacobian = robot.get_jacobian(hand, local_point=TIP)[:, :, :7]
        targets += (torch.linalg.pinv(jacobian) @ (admittance * error)[..., None])[..., 0] * scene.dt
        robot.control_dofs_position(targets, ARM)
        scene.step()
        most = most.maximum(error[:, :2].norm(dim=1))
    print("  aim off by   depth reached   most side force   force on the floor")
    for row in zip(misses.norm(dim=1) * 1e3, depth_of(peg) * 1e3, most, PRESS + (wanted - wrench())[:, 2]):
        print("{:9.2f} mm {:12.2f} mm {:15.2f} N {:18.2f} N".format(*row))
    if scene.viewer is not None:
        scene.viewer.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n-envs", type=int, default=8)
    parser.add_argument("--vis", action="store_true", help="watch in a browser, until Ctrl-C")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()
    gs.init(backend=args.backend)
    with tempfile.TemporaryDirectory() as folder:
        write_socket(file := Path(folder) / "socket.stl")
        drop(file)
        insert(file, args.n_envs, args.vis)


if __name__ == "__main__":
    main()
