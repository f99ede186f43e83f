"""A damaged file gives a sound model or a GenesisException. Set MUTATIONS for a longer run."""

import os
import random
import re
import shutil
from pathlib import Path

import pytest
from loader_tools import assert_sound

from genesis_sensors.errors import GenesisException
from genesis_sensors.loaders import load, load_stage
from genesis_sensors.morphs import MJCF, URDF, USD, Mesh

SAMPLES = Path(__file__).with_name("samples")
MUTATIONS = int(os.environ.get("MUTATIONS", 200))
NUMBER, WORD, QUOTED = r"(?<![\w.])-?\d[\d.]*", r"[A-Za-z_]\w*", r'"[^"\n]*"'
ODD_NUMBERS = (
    "0",
    "-1",
    "-0.0",
    "7",
    "1e-300",
    "1e-9",
    "1e9",
    "1e39",
    "1e308",
    "-1e308",
    "nan",
    "inf",
    "-inf",
    "",
    "1 1",
)
ODD_CHARACTERS = '<>"&/{}()[]=,\0é\n '


def mutated(text, draw):
    kind = draw.choice([NUMBER, NUMBER, NUMBER, NUMBER, WORD, QUOTED, r".*\n", r"."])
    matches = list(re.finditer(kind, text)) or list(re.finditer(NUMBER, text))
    target, other = draw.choice(matches), draw.choice(matches)[0]
    choices = {NUMBER: ODD_NUMBERS, r".": ODD_CHARACTERS}.get(kind, (other, other, "", target[0] * 2))
    return text[: target.start()] + draw.choice(choices) + text[target.end() :]


def models_of(file):
    if file.suffix == ".usda":
        return load_stage(USD(file=file)).models
    return [load({".urdf": URDF, ".xml": MJCF, ".obj": Mesh}[file.suffix](file=file))]


@pytest.mark.filterwarnings("ignore::genesis_sensors.errors.GenesisWarning")
@pytest.mark.parametrize("name", ["gripper.urdf", "walker.xml", "door.usda", "wedge.obj"])
def test_a_mutated_file_loads_or_is_refused(tmp_path, name):
    shutil.copy(SAMPLES / "wedge.obj", tmp_path)
    n_loaded = 0
    for seed in range(MUTATIONS):
        draw, text, file = random.Random(seed), (SAMPLES / name).read_text(), tmp_path / f"{seed}_{name}"
        for _ in range(draw.choice([1, 1, 2, 3])):
            text = mutated(text, draw)
        file.write_text(text, encoding="utf-8")
        try:
            models = models_of(file)
        except GenesisException as error:
            assert file.name in str(error)
            continue
        n_loaded += 1
        for model in models:
            assert_sound(model)
    assert 0.05 < n_loaded / MUTATIONS < 0.95  # the mutations reach both outcomes
