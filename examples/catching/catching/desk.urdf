<?xml version="1.0"?>
<!-- A made-up arm with four joints. Without shapes, its links become capsules. -->
<robot name="desk">
  <link name="base"/>
  <joint name="pan" type="revolute">
    <parent link="base"/><child link="turret"/><origin xyz="0 0 0.15"/><axis xyz="0 0 1"/>
    <limit lower="-2.8" upper="2.8" velocity="2.5" effort="100"/>
  </joint>
  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.1"/><mass value="2"/>
      <inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0 0 0.2"/><axis xyz="0 1 0"/>
    <limit lower="-1.5" upper="1.5" velocity="2.5" effort="100"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.22"/><mass value="2"/>
      <inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 0 0.45"/><axis xyz="0 1 0"/>
    <limit lower="-1.2" upper="1.2" velocity="2.5" effort="100"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0.22 0 0"/><mass value="1"/>
      <inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="wrist" type="revolute">
    <parent link="forearm"/><child link="hand"/><origin xyz="0.45 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1.8" upper="1.8" velocity="2.5" effort="100"/>
  </joint>
  <link name="hand">
    <inertial>
      <origin xyz="0.03 0 0"/><mass value="0.5"/>
      <inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="mount" type="fixed">
    <parent link="hand"/><child link="flange"/><origin xyz="0.06 0 0"/>
  </joint>
  <link name="flange"/>
</robot>
