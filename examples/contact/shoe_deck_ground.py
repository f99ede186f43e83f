"""A shoe should grip a deck that slides on the ground. A pair takes the larger friction, so the grip goes on the shoe.

Each coefficient is measured: the bodies are set sliding, and friction is divided by the normal force.
"""

import argparse

import genesis_sensors as gs
from genesis_sensors.entity import RigidEntity


def coefficient(upper: RigidEntity, lower: RigidEntity) -> float:
    force = upper.get_contacts(with_entity=lower)["force_a"].sum(0)
    return float(force[:2].norm() / force[2].abs())


def measure(shoe_friction: float, deck_friction: float, ground_friction: float | None) -> tuple[float, float]:
    scene = gs.Scene(gs.options.SimOptions(dt=0.002))
    ground = scene.add_entity(gs.morphs.Plane(), gs.materials.Rigid(friction=ground_friction))
    deck = scene.add_entity(
        gs.morphs.Box(size=(2, 0.3, 0.02), pos=(0, 0, 0.01)), gs.materials.Rigid(friction=deck_friction)
    )
    shoe = scene.add_entity(
        gs.morphs.Box(size=(0.3, 0.1, 0.02), pos=(0, 0, 0.03)), gs.materials.Rigid(friction=shoe_friction)
    )
    scene.build()
    deck.set_dofs_velocity(3, 0)
    shoe.set_dofs_velocity(6, 0)
    for _ in range(50):
        scene.step()
    return coefficient(shoe, deck), coefficient(deck, ground)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    print(f"{'shoe':>8}{'deck':>8}{'ground':>8}{'shoe on deck':>16}{'deck on ground':>16}")
    for shoe, deck, ground in ((1.5, 0.6, None), (0.6, 1.5, None), (1.5, 0.6, 1.0)):
        upper, lower = measure(shoe, deck, ground)
        print(f"{shoe:8}{deck:8}{ground or 'bare':>8}{upper:16.3f}{lower:16.3f}")


if __name__ == "__main__":
    main()
