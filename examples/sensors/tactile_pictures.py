"""Pictures of the pressure on a tactile pad under five kinds of load."""

import argparse
from pathlib import Path

import torch
from matplotlib.figure import Figure

import genesis_sensors as gs

SIDE, N_CELLS = 0.08, 32
BLOCK = "<geom type='box' size='0.024 0.018 0.01' mass='1'/>"
OFF_CENTRE = "<inertial pos='0.011 0 0' mass='1' diaginertia='4e-4 4e-4 4e-4'/>"
ON_EDGE = "<joint type='slide'/><joint axis='0 1 0'/><geom type='box' size='0.028 0.01 0.01' euler='45 0 0' mass='1'/>"
LOADS = {
    "A face": f"<body pos='0.003 0.002 0.01' euler='0 0 20'><freejoint/>{BLOCK}</body>",
    "Loaded off centre": f"<body pos='0 0 0.01'><freejoint/>{OFF_CENTRE}{BLOCK}</body>",
    "A ball": "<body pos='0 0 0.2'><freejoint/><geom size='0.2' mass='5'/></body>",
    "An edge": f"<body pos='0 0 0.0142' euler='0 0 30'>{ON_EDGE}</body>",
    "Two bodies": "<body pos='-0.02 0.01 0.02'><freejoint/><geom size='0.02' mass='0.5'/></body>"
    "<body pos='0.02 -0.01 0.01'><freejoint/><geom type='cylinder' size='0.012 0.01' mass='1'/></body>",
}


def pressure_under(bodies: str) -> torch.Tensor:
    """(nx, ny) kPa."""
    scene = gs.Scene()
    plate = scene.add_entity(gs.morphs.Box(size=(SIDE, SIDE, 0.02), pos=(0, 0, -0.01), fixed=True))
    scene.add_entity(gs.morphs.MJCF(file=f"<mujoco><worldbody>{bodies}</worldbody></mujoco>"))
    options = {"size": (SIDE, SIDE), "shape": (N_CELLS, N_CELLS), "pos_offset": (0, 0, 0.01)}
    pad = scene.add_sensor(gs.sensors.TactileArray(entity_idx=plate.idx, **options))
    scene.build()
    for _ in range(40):
        scene.step()
    return -pad.read()[..., 2] / (SIDE / N_CELLS) ** 2 / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=Path("out/tactile.png"))
    file = parser.parse_args().file

    gs.init()
    figure = Figure(figsize=(2.1 * len(LOADS), 2.5), layout="constrained")
    for axes, (name, bodies) in zip(figure.subplots(1, len(LOADS)), LOADS.items()):
        image = axes.imshow(pressure_under(bodies).T.numpy(), origin="lower", cmap="magma_r", vmin=0)
        axes.set(title=name, xticks=[], yticks=[])
        figure.colorbar(image, orientation="horizontal", label="kPa")
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=100)
    print(f"Wrote {file}.")


if __name__ == "__main__":
    main()
