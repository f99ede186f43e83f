"""Compiles the step that most tests use."""

import genesis_sensors as gs
from genesis_sensors.sensors.observer import step_with_sensors

step_with_sensors.specializes = False
gs.init()
scene = gs.Scene()
scene.add_entity(gs.morphs.Sphere())
scene.build()
scene.step()
