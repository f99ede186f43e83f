"""robosuite's Robotiq grippers squeeze a fixed block, here and in MuJoCo. Prints the force of each side, as the
file loads by default and with `soft_constraints=True`.

In MuJoCo their links lie in each other by centimetres, and their friction creeps, so what they read there hangs on
the number of contact points and on time. A plain grip has neither self-contact nor friction."""

import re

import mujoco
import numpy as np
from census_files import unpacked
from worlds import Array

import genesis_sensors as gs

N_STEPS, DT, MUJOCO_DT = 300, 0.01, 2e-4
_TWO_PADS = ["left_fingerpad_collision"], ["right_fingerpad_collision"]
# The control that closes each, the pads on either side, and the blocks' widths (m).
GRIPPERS = {
    "85": ((0.8, 0.8), _TWO_PADS, (0.04, 0.06, 0.075)),
    "140": ((0.7, -0.7), _TWO_PADS, (0.04, 0.06, 0.075)),
    "s": (
        (1.2, 1.2, 1.2, 0),
        (["finger_middle_pad_collision"], ["f1_pad_collision", "f2_pad_collision"]),
        (0.06, 0.08, 0.1),
    ),
}


def mounted(name: str, is_plain: bool) -> str:
    """As robosuite assembles it: with its own settings, one mesh of each name, and on something that moves."""
    folder = unpacked("robosuite") / "robosuite/models/assets/grippers"
    text = (folder / f"robotiq_gripper_{name}.xml").read_text().replace('file="meshes', f'file="{folder}/meshes')
    text = re.sub(r'<mesh name="robotiq_arg2f_base_link" [^>]*_vis.stl" />', "", text)
    settings = '<compiler angle="radian" inertiagrouprange="0 0"/><option cone="elliptic" impratio="20"/>'
    settings += '<default><geom condim="1" conaffinity="0"/></default>' * is_plain
    return re.sub(r"(<worldbody>\s*<body )", r'\1mocap="true" ', text.replace("<asset>", settings + "<asset>"))


def with_block(text: str, pads: tuple[list[str], list[str]], width: float) -> tuple[str, int]:
    """And the axis along which it is squeezed."""
    data = mujoco.MjData(mujoco.MjModel.from_xml_string(text))
    mujoco.mj_forward(data.model, data)
    first, second = (np.mean([data.geom(pad).xpos for pad in side], axis=0) for side in pads)
    axis, half = int(abs(first - second).argmax()), np.array([0.06, 0.06, 0.03])
    half[axis] = width / 2
    pos, size = (" ".join(map(str, vector)) for vector in ((first + second) / 2 + (0, 0, 0.005), half))
    block = f'<body name="block" pos="{pos}"><geom name="block" conaffinity="1" type="box" size="{size}"/></body>'
    return text.replace("</worldbody>", block + "</worldbody>"), axis


def mujocos_forces(text: str, ramp: Array) -> Array:
    """(points, 3) on the block."""
    model = mujoco.MjModel.from_xml_string(text)
    model.opt.timestep, model.opt.integrator = MUJOCO_DT, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    data = mujoco.MjData(model)
    for data.ctrl in ramp:
        mujoco.mj_step(model, data, round(DT / MUJOCO_DT))
    forces = np.zeros((data.ncon, 6))
    for k, force in enumerate(forces):
        mujoco.mj_contactForce(model, data, k, force)
    in_world = np.einsum("ni,nij->nj", forces[:, :3], data.contact.frame.reshape(-1, 3, 3))
    return in_world[(data.contact.geom == model.geom("block").id).any(axis=1)]


def our_forces(text: str, ramp: Array, is_soft: bool | None) -> Array:
    scene = gs.Scene(gs.options.SimOptions(dt=DT))
    gripper = scene.add_entity(gs.morphs.MJCF(file=text, soft_constraints=is_soft))
    scene.build()
    for ctrl in ramp:
        gripper.control_actuators(ctrl)
        scene.step()
    contacts, block = scene.get_contacts(), gripper.get_link("block").idx
    return contacts["force_a"][(contacts["link_a"] == block) | (contacts["link_b"] == block)].numpy()


def main() -> None:
    gs.init(n_threads=1, logging_level="error")
    print("| Gripper | Block (mm) | Plain: default, soft, MuJoCo (N) | Whole: the same |\n|---|---|---|---|")
    for name, (closed, pads, widths) in GRIPPERS.items():
        ramp = np.outer(np.minimum(np.arange(N_STEPS) * 2 / N_STEPS, 1), closed)
        for width in widths:
            grips = []
            for is_plain in (True, False):
                text, axis = with_block(mounted(name, is_plain), pads, width)
                forces = our_forces(text, ramp, None), our_forces(text, ramp, True), mujocos_forces(text, ramp)
                grips.append(", ".join(f"{abs(on_block[:, axis]).sum() / 2:.1f}" for on_block in forces))
            print(f"| {name} | {width * 1e3:g} |", *(f"{grip} |" for grip in grips))


if __name__ == "__main__":
    main()
