"""Runs the contact cases here and in MuJoCo, and prints each error beside the right value, as a Markdown table."""

import argparse
import importlib.util
from functools import partial

from cases import CASES, Figure, Make
from extreme_cases import EXTREME_CASES
from worlds import MuJoCoWorld, OurWorld

import genesis_sensors as gs


def cell(figure: Figure) -> str:
    error = "0" if figure.error < 1e-6 else f"{figure.error:.2g}" if figure.error < 100 else f"{figure.error:.0f}"
    return error if figure.error <= figure.tolerance else f"**{error}**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    engines: dict[str, Make] = {"genesis_sensors": OurWorld}
    if importlib.util.find_spec("mujoco"):
        engines |= {"MuJoCo": MuJoCoWorld, "MuJoCo, elliptic": partial(MuJoCoWorld, elliptic=True)}
    print("| Case | Right value | Tolerance | " + " | ".join(engines) + " |")
    print("|---" * (3 + len(engines)) + "|")
    for case in (*CASES, *EXTREME_CASES):
        for figures in zip(*(case(make) for make in engines.values())):
            first = figures[0]
            right = f"{first.right:.4g} {first.unit}".strip()
            print(f"| {first.name} | {right} | {first.tolerance:.2g} | " + " | ".join(map(cell, figures)) + " |")
    print("\nThe engines' columns hold absolute errors. Those beyond the tolerance are bold.")


if __name__ == "__main__":
    main()
