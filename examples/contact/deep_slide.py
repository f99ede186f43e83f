"""A box slides along a free slab while 3 cm deep in it. Friction should not pitch it much.

If friction acts at each body's own witness point, the two forces are the depth apart and make a false couple.
A shared anchor puts both at the midpoint.
"""

import argparse
from typing import Any

import genesis_sensors as gs

WITNESS_POINTS = {"contact_friction_shared_anchor": False}
VARIANTS: dict[str, tuple[float, dict[str, Any]]] = {
    "just touching": (0.0, {}),
    "witness points": (0.03, WITNESS_POINTS),
    "shared anchor, all rows": (0.03, {**WITNESS_POINTS, "contact_shared_anchor": True}),
    "shared anchor, friction rows": (0.03, {}),
}


def peak_pitch_rate(depth: float, **options: Any) -> float:
    scene = gs.Scene(gs.options.SimOptions(dt=1 / 240), gs.options.RigidOptions(**options))
    scene.add_entity(gs.morphs.Plane())
    # A pair takes the larger friction: 0.8 between box and slab, and none between slab and bare ground.
    scene.add_entity(gs.morphs.Box(size=(0.6, 0.3, 0.1), pos=(0, 0, 0.05)), gs.materials.Rigid(friction=0))
    morph = gs.morphs.Box(size=(0.16, 0.16, 0.1), pos=(-0.1, 0, 0.15 - depth))
    box = scene.add_entity(morph, gs.materials.Rigid(friction=0.8))
    scene.build()
    box.set_dofs_velocity(2, 0)
    peak = 0.0
    for _ in range(144):
        scene.step()
        peak = max(peak, abs(float(box.get_ang()[1])))
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    columns: dict[str, dict[str, Any]] = {
        "default": {},
        "200 iterations": {"iterations": 200},
        "200, no anchors": {"iterations": 200, "friction_anchor_beta": 0},
    }
    print(f"{'peak pitch rate (rad/s)':30}" + "".join(f"{name:>24}" for name in columns))
    for name, (depth, options) in VARIANTS.items():
        print(f"{name:30}" + "".join(f"{peak_pitch_rate(depth, **options, **more):24.4f}" for more in columns.values()))


if __name__ == "__main__":
    main()
