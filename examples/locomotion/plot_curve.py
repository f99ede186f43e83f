"""Plots the curve.csv that train.py writes, as curve.png beside it."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

LABELS = {"reward": "reward per second", "speed_error": "speed error (m/s)", "terrain_level": "mean terrain level"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("out/walking"))
    folder = parser.parse_args().folder

    curve = np.genfromtxt(folder / "curve.csv", delimiter=",", names=True)
    labels = {column: label for column, label in LABELS.items() if column in (curve.dtype.names or ())}
    figure = Figure(figsize=(3.5 * len(labels), 2.4), layout="constrained")
    for axes, (column, label) in zip(figure.subplots(1, len(labels)), labels.items()):
        axes.plot(curve["iteration"], curve[column], linewidth=1.2)
        axes.set(xlabel="iteration", ylabel=label, ylim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(folder / "curve.png", dpi=110)


if __name__ == "__main__":
    main()
