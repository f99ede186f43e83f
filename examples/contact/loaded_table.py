"""A table with an off-centre load. Statics alone does not fix the four legs' forces; elasticity does.

A rigid contact law picks any split that balances, however long it is solved. The regularised one finds the elastic.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import genesis_sensors as gs

LEGS = np.array([(-0.27, -0.17), (-0.27, 0.17), (0.27, -0.17), (0.27, 0.17)])
LOAD_AT = (0.15, 0.05)
TABLE = f"""
<mujoco model="table"><worldbody><body><freejoint/>
  <geom type="box" size="0.3 0.2 0.02" pos="0 0 0.27"/>
  {"".join(f'<geom type="box" size="0.02 0.02 0.125" pos="{x} {y} 0.125"/>' for x, y in LEGS)}
</body></worldbody></mujoco>
"""


def leg_forces(regularization: float, iterations: int) -> NDArray[np.float32]:
    options = gs.options.RigidOptions(contact_regularization=regularization, iterations=iterations)
    scene = gs.Scene(gs.options.SimOptions(dt=1 / 240), options)
    ground = scene.add_entity(gs.morphs.Plane())
    table = scene.add_entity(gs.morphs.MJCF(file=TABLE), gs.materials.Rigid(rho=500, friction=0.6))
    scene.add_entity(gs.morphs.Box(size=(0.12,) * 3, pos=(*LOAD_AT, 0.35)), gs.materials.Rigid(rho=3000, friction=0.6))
    scene.build()
    for _ in range(720):
        scene.step()
    contacts = table.get_contacts(with_entity=ground)
    return np.array(
        [contacts["force_a"][contacts["geom_a"] == leg.idx].sum(0).cpu().numpy() for leg in table.geoms[1:]]
    )


def elastic_loads() -> NDArray[np.float64]:
    """Four equal springs under a rigid top."""
    table, load = 500 * (0.6 * 0.4 * 0.04 + 4 * 0.04**2 * 0.25) * 9.81, 3000 * 0.12**3 * 9.81
    return (table + load) / 4 + load / 4 * (LOAD_AT / LEGS).sum(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    print(f"{'':28}{'load on each leg (N)':>32}{'largest shear (N)':>20}")
    print(f"{'elasticity':28}" + "".join(f"{load:8.2f}" for load in elastic_loads()) + f"{0:20.2f}")
    for name, regularization in (("rigid", 0.0), ("regularised", 0.03)):
        for iterations in (12, 48):
            forces = leg_forces(regularization, iterations)
            loads = "".join(f"{load:8.2f}" for load in forces[:, 2])
            print(f"{f'{name}, {iterations} iterations':28}{loads}{abs(forces[:, :2]).max():20.2f}")


if __name__ == "__main__":
    main()
