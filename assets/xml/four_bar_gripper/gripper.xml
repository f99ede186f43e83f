<!--
  A parallel gripper of our own design, 0.61 kg, which opens by 90 mm along y. Its pads are 0.10 to 0.16 m out along z.
  Each finger is the coupler of a parallelogram, which a connect closes. The control is the drivers' angle: 0 is open,
  and the pads meet at 0.78 rad. The servo's 5 N m press each pad with about 42 N.
-->
<mujoco model="gripper">
  <compiler angle="radian"/>

  <default>
    <joint axis="1 0 0" damping="0.005" armature="0.0002"/>
    <geom type="box" rgba="0.55 0.57 0.6 1"/>
    <default class="bar">
      <geom type="capsule" size="0.004" fromto="0 0 0 0 0.03 0.052" mass="0.015" contype="0" conaffinity="0"/>
    </default>
    <default class="pad">
      <geom size="0.012 0.004 0.028" pos="0 -0.026 0.029" mass="0.035" rgba="0.2 0.21 0.23 1"
            friction="1 0.005" condim="4" priority="1"/>
    </default>
  </default>

  <worldbody>
    <body name="base">
      <freejoint/>
      <geom size="0.025 0.052 0.022" pos="0 0 0.022" mass="0.44" rgba="0.2 0.21 0.23 1"/>
      <frame euler="0 0 0">
        <body name="left_driver" pos="0 0.045 0.04">
          <joint name="left_driver" range="0 0.8"/>
          <geom class="bar"/>
          <body name="left_finger" pos="0 0.03 0.052">
            <joint name="left_finger"/>
            <geom size="0.01 0.015 0.005" pos="0 -0.01 0" mass="0.02"/>
            <geom name="left_pad" class="pad"/>
            <site name="left_pin" pos="0 -0.02 0"/>
          </body>
        </body>
        <body name="left_strut" pos="0 0.025 0.04">
          <joint name="left_strut"/>
          <geom class="bar"/>
          <site name="left_strut_end" pos="0 0.03 0.052"/>
        </body>
      </frame>
      <frame euler="0 0 3.141592653589793">
        <body name="right_driver" pos="0 0.045 0.04">
          <joint name="right_driver" range="0 0.8"/>
          <geom class="bar"/>
          <body name="right_finger" pos="0 0.03 0.052">
            <joint name="right_finger"/>
            <geom size="0.01 0.015 0.005" pos="0 -0.01 0" mass="0.02"/>
            <geom name="right_pad" class="pad"/>
            <site name="right_pin" pos="0 -0.02 0"/>
          </body>
        </body>
        <body name="right_strut" pos="0 0.025 0.04">
          <joint name="right_strut"/>
          <geom class="bar"/>
          <site name="right_strut_end" pos="0 0.03 0.052"/>
        </body>
      </frame>
    </body>
  </worldbody>

  <equality>
    <connect site1="left_pin" site2="left_strut_end"/>
    <connect site1="right_pin" site2="right_strut_end"/>
    <joint joint1="left_driver" joint2="right_driver"/>
  </equality>

  <tendon>
    <fixed name="drivers">
      <joint joint="left_driver" coef="0.5"/>
      <joint joint="right_driver" coef="0.5"/>
    </fixed>
  </tendon>

  <actuator>
    <position name="grip" tendon="drivers" kp="50" kv="2" ctrlrange="0 0.9" forcerange="-5 5"/>
  </actuator>
</mujoco>
