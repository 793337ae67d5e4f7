<?xml version="1.0"?>
<!-- Dimensions, limits and masses as in ROS-Industrial's ur5e.urdf. Inertias are rough. -->
<robot name="ur5e">
  <link name="base_link"/>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/>
    <origin xyz="0 0 0.1625" rpy="0 0 3.14159265359"/><axis xyz="0 0 1"/>
    <limit lower="-6.28318530718" upper="6.28318530718" velocity="3.14159265359" effort="150"/>
  </joint>
  <link name="shoulder_link">
    <inertial>
      <origin xyz="0 0 0"/><mass value="3.7"/>
      <inertia ixx="0.0237" iyy="0.0237" izz="0.0237" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/>
    <origin xyz="0 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.28318530718" upper="6.28318530718" velocity="3.14159265359" effort="150"/>
  </joint>
  <link name="upper_arm_link">
    <inertial>
      <origin xyz="-0.21 0 0.138"/><mass value="8.393"/>
      <inertia ixx="0.0537" iyy="0.0537" izz="0.0537" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/>
    <origin xyz="-0.425 0 0" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.14159265359" upper="3.14159265359" velocity="3.14159265359" effort="150"/>
  </joint>
  <link name="forearm_link">
    <inertial>
      <origin xyz="-0.2 0 0"/><mass value="2.275"/>
      <inertia ixx="0.0146" iyy="0.0146" izz="0.0146" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/><child link="wrist_1_link"/>
    <origin xyz="-0.3922 0 0.1333" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.28318530718" upper="6.28318530718" velocity="3.14159265359" effort="28"/>
  </joint>
  <link name="wrist_1_link">
    <inertial>
      <origin xyz="0 0 0"/><mass value="1.219"/>
      <inertia ixx="0.0078" iyy="0.0078" izz="0.0078" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/><child link="wrist_2_link"/>
    <origin xyz="0 -0.0997 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.28318530718" upper="6.28318530718" velocity="3.14159265359" effort="28"/>
  </joint>
  <link name="wrist_2_link">
    <inertial>
      <origin xyz="0 0 0"/><mass value="1.219"/>
      <inertia ixx="0.0078" iyy="0.0078" izz="0.0078" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/><child link="wrist_3_link"/>
    <origin xyz="0 0.0996 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.28318530718" upper="6.28318530718" velocity="3.14159265359" effort="28"/>
  </joint>
  <link name="wrist_3_link">
    <inertial>
      <origin xyz="0 0 -0.02"/><mass value="0.188"/>
      <inertia ixx="0.0012" iyy="0.0012" izz="0.0012" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="flange_mount" type="fixed">
    <parent link="wrist_3_link"/><child link="tool0"/>
    <origin xyz="0 0 0"/>
  </joint>
  <link name="tool0"/>
</robot>
