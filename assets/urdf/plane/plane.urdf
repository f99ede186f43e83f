<?xml version="1.0"?>
<!-- Flat, endless ground. A link with a <plane> is fixed to the world. -->
<robot name="plane">
  <link name="ground">
    <collision>
      <geometry><plane normal="0 0 1"/></geometry>
    </collision>
  </link>
</robot>
