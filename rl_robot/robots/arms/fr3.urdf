<?xml version="1.0"?>
<!-- Dimensions, limits and masses as in the fr3.urdf of frankarobotics/libfranka. Inertias are rough. -->
<robot name="fr3">
  <link name="link0"/>
  <joint name="joint1" type="revolute">
    <parent link="link0"/><child link="link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.7501" upper="2.7501" velocity="2.62" effort="87"/>
    <position_based_velocity_limits deceleration_limit="6" velocity_offset="0.3"/>
  </joint>
  <link name="link1">
    <inertial>
      <origin xyz="0 0 -0.04"/><mass value="2.93"/>
      <inertia ixx="0.0188" iyy="0.0188" izz="0.0188" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="joint2" type="revolute">
    <parent link="link1"/><child link="link2"/>
    <origin xyz="0 0 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.7918" upper="1.7918" velocity="2.62" effort="87"/>
    <position_based_velocity_limits deceleration_limit="2.585" velocity_offset="0.2"/>
  </joint>
  <link name="link2">
    <inertial>
      <origin xyz="0 -0.07 0"/><mass value="2.94"/>
      <inertia ixx="0.0188" iyy="0.0188" izz="0.0188" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="joint3" type="revolute">
    <parent link="link2"/><child link="link3"/>
    <origin xyz="0 -0.316 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.9065" upper="2.9065" velocity="2.62" effort="87"/>
    <position_based_velocity_limits deceleration_limit="3.5" velocity_offset="0.2"/>
  </joint>
  <link name="link3">
    <inertial>
      <origin xyz="0.04 0 -0.03"/><mass value="2.24"/>
      <inertia ixx="0.0143" iyy="0.0143" izz="0.0143" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="joint4" type="revolute">
    <parent link="link3"/><child link="link4"/>
    <origin xyz="0.0825 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0481" upper="-0.1458" velocity="2.62" effort="87"/>
    <position_based_velocity_limits deceleration_limit="4" velocity_offset="0.3"/>
  </joint>
  <link name="link4">
    <inertial>
      <origin xyz="-0.05 0.06 0"/><mass value="2.62"/>
      <inertia ixx="0.0168" iyy="0.0168" izz="0.0168" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="joint5" type="revolute">
    <parent link="link4"/><child link="link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8101" upper="2.8101" velocity="5.26" effort="12"/>
    <position_based_velocity_limits deceleration_limit="17" velocity_offset="0.35"/>
  </joint>
  <link name="link5">
    <inertial>
      <origin xyz="0 0.03 -0.1"/><mass value="2.33"/>
      <inertia ixx="0.0149" iyy="0.0149" izz="0.0149" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="joint6" type="revolute">
    <parent link="link5"/><child link="link6"/>
    <origin xyz="0 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="0.54092" upper="4.5205" velocity="4.18" effort="12"/>
    <position_based_velocity_limits deceleration_limit="5.5" velocity_offset="0.35"/>
  </joint>
  <link name="link6">
    <inertial>
      <origin xyz="0.06 -0.04 0"/><mass value="1.82"/>
      <inertia ixx="0.0116" iyy="0.0116" izz="0.0116" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="joint7" type="revolute">
    <parent link="link6"/><child link="link7"/>
    <origin xyz="0.088 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0196" upper="3.0196" velocity="5.26" effort="12"/>
    <position_based_velocity_limits deceleration_limit="17" velocity_offset="0.35"/>
  </joint>
  <link name="link7">
    <inertial>
      <origin xyz="0 0 0.08"/><mass value="0.63"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="flange_mount" type="fixed">
    <parent link="link7"/><child link="link8"/>
    <origin xyz="0 0 0.107"/>
  </joint>
  <link name="link8"/>
</robot>
