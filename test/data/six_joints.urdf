<?xml version="1.0"?>
<!-- An imaginary six-joint arm without meshes. -->
<robot name="six_joints">
  <link name="stand"/>
  <joint name="turn" type="revolute">
    <parent link="stand"/><child link="turn_link"/>
    <origin xyz="0 0 0.3"/><axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" velocity="3" effort="150"/>
  </joint>
  <link name="turn_link">
    <inertial><mass value="1.5"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="shoulder" type="revolute">
    <parent link="turn_link"/><child link="shoulder_link"/>
    <origin xyz="0 0 0.15"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" velocity="3" effort="150"/>
  </joint>
  <link name="shoulder_link">
    <inertial><mass value="1.5"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="shoulder_link"/><child link="elbow_link"/>
    <origin xyz="0 0 0.45"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" velocity="3" effort="150"/>
  </joint>
  <link name="elbow_link">
    <inertial><mass value="1.5"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="wrist_pitch" type="revolute">
    <parent link="elbow_link"/><child link="wrist_pitch_link"/>
    <origin xyz="0.45 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-2.5" upper="2.5" velocity="3" effort="150"/>
  </joint>
  <link name="wrist_pitch_link">
    <inertial><mass value="1.5"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="wrist_yaw" type="revolute">
    <parent link="wrist_pitch_link"/><child link="wrist_yaw_link"/>
    <origin xyz="0.1 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" velocity="3" effort="150"/>
  </joint>
  <link name="wrist_yaw_link">
    <inertial><mass value="1.5"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_yaw_link"/><child link="wrist_roll_link"/>
    <origin xyz="0.08 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-2.5" upper="2.5" velocity="3" effort="150"/>
  </joint>
  <link name="wrist_roll_link">
    <inertial><mass value="1.5"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="tool_mount" type="fixed">
    <parent link="wrist_roll_link"/><child link="tool"/>
    <origin xyz="0.04 0 0" rpy="0 1.5707963267948966 0"/>
  </joint>
  <link name="tool"/>
</robot>
