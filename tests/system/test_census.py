"""The census's comparison with MuJoCo: it passes on one file, and finds each difference when ours loads another."""

import zipfile

import census
import pytest
from census_causes import cause_of
from census_files import robot_files, unpack_data
from census_pair_rules import pair_frictions, rule_differences
from census_reference import compiled, data_at
from census_runs import CRASHED, MJCF, OTHER, RAN, REFUSED, URDF, Result, run_file, run_mjcf
from census_subject import Difference

import genesis_sensors as gs

ARM = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.002"/>
  <worldbody>
    <geom name="floor" type="plane" size="2 2 .1" friction=".5 .001 .0001"/>
    <body name="upper" pos="0 0 1" euler="0 0 .2">
      <inertial pos=".1 0 0" mass="2" diaginertia=".02 .03 .04"/>
      <joint name="shoulder" axis="0 1 0" range="-1 1" damping=".3" armature=".01"/>
      <geom name="upper" size=".05"/>
      <body name="lower" pos=".3 0 0">
        <joint name="elbow" axis="0 1 0" stiffness="2" frictionloss=".05"/>
        <geom name="lower" type="capsule" size=".03" fromto="0 0 0 .2 0 0"/>
        <body name="hand" pos=".3 0 0">
          <joint name="wrist" axis="0 0 1"/>
          <geom name="hand" size=".04" pos=".02 0 0"/>
        </body>
      </body>
    </body>
    <body name="ball" pos="1 1 .099">
      <freejoint/>
      <geom name="ball" size=".1" condim="6" friction=".8 .02 .003"/>
    </body>
  </worldbody>
  <contact><exclude body1="ball" body2="lower"/></contact>
  <equality><joint joint1="wrist" joint2="elbow" polycoef="0 .5 0 0 0"/></equality>
  <actuator>
    <motor name="lift" joint="shoulder" gear="3" ctrlrange="-1 1"/>
    <position name="bend" joint="elbow" kp="20" kv="1" forcerange="-9 9"/>
    <general name="twist" joint="wrist" dyntype="filter" dynprm=".01"/>
  </actuator>
</mujoco>
"""


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def compared(folder, ours, theirs=ARM):
    result = run_mjcf(compiled(written(folder, "theirs.xml", theirs)), written(folder, "ours.xml", ours))
    assert (result.outcome, result.reason) == (RAN, "")
    return result


def test_a_file_agrees_with_itself(tmp_path):
    result = compared(tmp_path, ARM)
    assert not result.differences and not census.failures([result])
    assert result.checked["real contacts"] and result.checked["geom pairs"] == 7


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("count", "<freejoint/>", ""),
        ("mass", 'mass="2"', 'mass="2.0001"'),
        ("centre of mass", 'pos=".1 0 0"', 'pos=".1 0 .0001"'),
        ("inertia", ".02 .03 .04", ".02 .03001 .04"),
        ("mass matrix", 'armature=".01"', 'armature=".0101"'),
        ("limit", ' range="-1 1"', ' range="-1 1.001"'),
        ("position", 'pos="0 0 1"', 'pos="0 0 1.0001"'),
        ("orientation", 'axis="0 0 1"', 'axis="0 .001 1"'),
        ("geom", '<geom name="upper"', '<geom name="upper" pos="0 0 .01"'),
        ("extra pair", '<exclude body1="ball" body2="lower"/>', ""),
        ("missing pair", "<contact>", '<contact><exclude body1="ball" body2="hand"/>'),
        ("sliding friction", ".8 .02 .003", ".801 .02 .003"),
        ("torsional friction", ".8 .02 .003", ".8 .0201 .003"),
        ("rolling friction", 'condim="6"', 'condim="4"'),
        ("actuator force", 'kv="1"', 'kv="1.01"'),
        ("actuator force", 'ctrlrange="-1 1"', 'ctrlrange="-1.1 1.1"'),
        ("actuator force", 'forcerange="-9 9"', 'forcerange="-9.1 9.1"'),
        ("actuator force", 'dynprm=".01"', 'dynprm=".0101"'),
        ("dof force", 'gear="3"', 'gear="3.001"'),
        ("passive motion", 'damping=".3"', 'damping=".33"'),
        ("passive motion", 'stiffness="2"', 'stiffness="2.1"'),
        ("passive motion", 'frictionloss=".05"', 'frictionloss=".06"'),
        ("passive motion", "0 .5 0 0 0", "0 .51 0 0 0"),
    ],
)
def test_each_kind_of_difference_is_found(tmp_path, kind, old, new):
    assert ARM.count(old) == 1
    result = compared(tmp_path, ARM.replace(old, new))
    assert kind in {difference.kind for difference in result.silent}
    assert census.failures([result]) == ["an MJCF differs silently"]


def test_the_pair_rule_is_held_to_real_contacts(tmp_path):
    model = compiled(written(tmp_path, "arm.xml", ARM))
    frictions, data = pair_frictions(model), data_at(model, model.qpos0)
    assert not list(rule_differences(model, frictions, data))
    assert list(rule_differences(model, {pair: 2 * friction for pair, friction in frictions.items()}, data))
    assert list(rule_differences(model, {}, data))


def test_a_warning_of_overlap_excuses_nothing_else(tmp_path):
    folded = ARM.replace('<geom name="upper" size=".05"', '<geom name="upper" size=".6"')
    result = compared(tmp_path, folded, folded)
    assert result.causes == {"overlap at rest"} and not result.silent
    result = compared(tmp_path, folded.replace('<exclude body1="ball"', '<exclude body1="world"'), folded)
    assert {difference.kind for difference in result.silent} == {"missing pair", "extra pair"}


def test_added_mass_is_excused_on_its_own_link_only(tmp_path):
    speck = '<body name="speck"><joint/><inertial pos="0 0 0" mass="1e-12" diaginertia="1e-14 1e-14 1e-14"/>'
    light = ARM.replace("</worldbody>", f'{speck}<body><joint/><geom size=".1" pos="0 0 3"/></body></body></worldbody>')
    result = compared(tmp_path, light, light)
    assert result.causes == {"added mass"} and not result.silent
    assert cause_of(Difference("mass", "", ("upper",)), result.warnings) is None
    assert cause_of(Difference("passive motion", "", ("speck",)), result.warnings) is None


def test_anisotropic_friction_is_excused_by_its_warning(tmp_path):
    skate = ARM.replace("<contact>", '<contact><pair geom1="floor" geom2="ball" friction=".3 .9 0 0 0"/>')
    result = compared(tmp_path, skate, skate)
    assert result.causes == {"anisotropic friction"} and not result.silent


def test_a_model_held_on_a_limit_moves_without_limits(tmp_path):
    held = ARM.replace("<equality>", '<equality><joint joint1="shoulder" polycoef="1 0 0 0 0"/>')
    result = compared(tmp_path, held, held)
    assert not result.differences and any("limits off" in name for name in result.checked)


def test_refusals_of_one_cause_read_alike(tmp_path):
    sticky = ARM.replace('<geom name="hand"', '<geom adhesion="1" name="hand"')
    first = run_file(written(tmp_path, "first.xml", sticky))
    second = run_file(written(tmp_path, "second.xml", sticky.replace("hand", "paw")))
    assert (first.format, first.outcome) == (MJCF, REFUSED)
    assert first.reason == second.reason == "UnsupportedError: geom _ has adhesion"


def test_what_is_empty_to_mujoco_is_not_counted(tmp_path):
    result = run_file(written(tmp_path, "part.xml", "<mujoco/>"))
    assert result.format == OTHER and not census.failures([result])


def test_another_exception_is_a_crash(tmp_path, monkeypatch):
    file = written(tmp_path, "robot.urdf", "<robot/>")
    assert run_file(file).outcome == REFUSED
    monkeypatch.setattr(gs.Scene, "add_entity", lambda *_: 1 / 0)
    result = run_file(file)
    assert (result.format, result.outcome) == (URDF, CRASHED)
    assert census.failures([result]) == ["a file crashed"]


def test_nine_in_ten_must_run():
    assert not census.failures([Result(MJCF)] * 9 + [Result(MJCF, REFUSED), Result(URDF, REFUSED)])
    assert census.failures([Result(MJCF)] * 8 + [Result(MJCF, REFUSED)]) == ["under 90% of the MJCFs run"]


def test_only_data_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "robots.whl", "w") as wheel:
        for name in ("robots/__init__.py", "robots/fast.so", "robots/arm.xml", "robots/arm.stl"):
            wheel.writestr(name, "")
    unpack_data(tmp_path / "robots.whl", tmp_path / "data")
    assert sorted(file.name for file in (tmp_path / "data/robots").iterdir()) == ["arm.stl", "arm.xml"]
    assert [file.name for file in robot_files(tmp_path / "data")] == ["arm.xml"]
