"""The examples print what mechanics says, and the docs' code runs."""

import re
from functools import partial

import pytest
from processes import ROOT, run_example
from scenes import may_not_converge

from genesis_sensors import materials
from genesis_sensors.options import physics


@pytest.fixture
def run(monkeypatch, capsys):
    return partial(run_example, monkeypatch=monkeypatch, capsys=capsys)


def row(output, start):
    line = next(line for line in output.splitlines() if line.strip().startswith(start))
    return [float(number) for number in re.findall(r"-?\d+\.\d+", line.strip().removeprefix(start))]


def benchmarks_forces(output):
    """Ours and MuJoCo's, for each workload."""
    return [[int(force) for force in re.findall(r"\((\d+) N", line)] for line in output.splitlines()[2:-2]]


def test_loaded_table(run):
    output = run("contact/loaded_table.py")
    assert row(output, "regularised, 12 iterations") == pytest.approx(row(output, "elasticity"), abs=0.3)
    assert row(output, "rigid, 48 iterations") != pytest.approx(row(output, "elasticity"), abs=1)


def test_deep_slide(run):
    output = run("contact/deep_slide.py")
    touching, witness, shared = (
        row(output, name)[1] for name in ("just touching", "witness points", "shared anchor, all rows")
    )
    assert touching < shared < witness < 0.25


def test_shoe_deck_and_ground(run):
    rows = [[float(word) for word in line.split()[3:]] for line in run("contact/shoe_deck_ground.py").splitlines()[1:]]
    assert rows == [[1.5, 0.6], [1.5, 1.5], [1.5, 1.0]]


def test_peg_in_hole(run):
    output = run("contact/peg_in_hole.py", "--n-envs", 4)
    fall, force = row(output, "Dropped")
    assert fall > 25 and force == 0
    for line in output.splitlines()[-4:]:
        _, depth, side_force, on_floor = row(line, "")
        assert (depth, on_floor) == pytest.approx((30, 5), abs=0.05) and 0.1 < side_force < 15


def test_the_gripper_lifts_and_weighs_each_object(run):
    output = run("mechanisms/pick_with_gripper.py")
    for name in ("cube", "ball", "can", "rod"):
        height, grip, mass, weighed = row(output, name)
        assert height > 0.17 and grip == pytest.approx(43, abs=3) and weighed == pytest.approx(mass, abs=0.002)


def test_the_gripper_tightens_to_little_more_than_holds(run):
    output = run("sensors/slip_gripper.py")
    for friction in (0.5, 0.8, 1.2):
        grip, least, slide = row(output, f"Friction {friction}")
        assert least < grip < 1.25 * least and 0 < slide < 2


def test_the_tactile_pictures_are_drawn(run, tmp_path):
    run("sensors/tactile_pictures.py", tmp_path / "pads.png")
    assert (tmp_path / "pads.png").stat().st_size > 5000


def test_the_benchmark_of_rays_finds_what_mujoco_finds(run):
    assert run("benchmarks/rays.py", "--n-envs", 2, "--rounds", 1).count("100.0%") == 4


def test_boxes_on_a_base(run):
    output = run("bindings/boxes_on_base.py")
    assert row(output, "/World/Cube") == pytest.approx([9810, 0, 9810, 0, 0, 0], abs=1)
    assert "/World/Crate touches /World/Base and /World/Parcel" in output


def test_unwanted_collisions_leave_out_the_floor(run):
    output = run("bindings/unwanted_collisions.py")
    assert "/envs/env_0/kerb" in output
    assert "floor" not in output
    assert "env_15/" not in output


def test_custom_sensor(run):
    height, read_height, climb, read_climb = row(run("sensors/custom_sensor.py"), "0.50")
    assert (climb, read_climb) == pytest.approx((-4.905, -4.41), abs=0.15)
    assert read_height - height == pytest.approx(0.235, abs=0.04)


@may_not_converge
def test_the_benchmark_runs_the_same_motion_in_both_engines(run):
    output = run("benchmarks/speed.py", "--workloads", "go2", "arm", "pile-20", "--n-envs", 8, "--rounds", 1)
    forces = benchmarks_forces(output)
    assert len(forces) == 3 and all(ours == pytest.approx(theirs, rel=0.25) and ours > 30 for ours, theirs in forces)
    assert output.count("100% upright") == 2


@may_not_converge
def test_the_benchmarks_other_workloads_bear_their_loads_in_both_engines(run):
    output = run("benchmarks/speed.py", "--workloads", "go2-rough", "gripper", "humanoid", "--n-envs", 8, "--rounds", 1)
    rough, gripper, humanoid = benchmarks_forces(output)
    assert rough == pytest.approx([147, 147], rel=0.2)  # a Go2's weight
    assert min(gripper) > 30  # with the cube dropped, the fingers would touch nothing
    assert min(humanoid) > 0


def test_the_accuracy_table_has_no_miss_in_our_column(run):
    rows = [line.split("|") for line in run("benchmarks/accuracy.py").splitlines()[2:-2]]
    assert len(rows) > 25
    assert not [row for row in rows if "*" in row[4]]


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCKS = [
    pytest.param(code, id=f"{page.stem}-{k}")
    for page in PAGES
    for k, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize("code", BLOCKS)
@may_not_converge
def test_code_in_the_docs_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert "gs" in names
    for value in names.values():
        if isinstance(value, names["gs"].Scene):
            value.destroy()


def test_the_docs_links_lead_somewhere_and_their_table_lists_every_option_passed_over():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    text = (ROOT / "docs" / "from-genesis.md").read_text()
    assert [name for name in (*physics.PASSED_OVER, *materials.PASSED_OVER) if f"`{name}`" not in text] == []
