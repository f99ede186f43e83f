"""Keys are bound on the viewer. tests/vis/test_page_charts.py presses some."""

import genesis as gs
from genesis.vis.keybindings import Key, KeyAction, Keybind, KeyMod

gs.init(backend=gs.cpu, logging_level="warning")
scene = gs.Scene(viewer_options=gs.options.ViewerOptions(port=0), show_viewer=True)
box = scene.add_entity(gs.morphs.Box(size=(0.1, 0.1, 0.1)))
scene.build()
scene.viewer.register_keybinds(
    Keybind("lift", Key.UP, KeyAction.HOLD, callback=box.set_pos, args=((0, 0, 1),)),
    Keybind("reset", Key.R, key_mods=(KeyMod.SHIFT,), callback=scene.reset),
    Keybind("quit", Key.ESCAPE, KeyAction.RELEASE, callback=scene.viewer.stop),
)
scene.viewer.remap_keybind("lift", Key.SPACE, None)
scene.viewer.remove_keybind("reset")
scene.viewer.register_keybinds(Keybind("rise", Key.UP, KeyAction.HOLD), Keybind("reset", Key._0))
while scene.viewer.is_alive() and scene.t < 3:
    scene.step()

assert box.get_pos()[2] < 0
scene.destroy()
