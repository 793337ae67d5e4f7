# Universal_Robots_ROS2_Driver on Jazzy. See docs/arms.md for its settings.
rig:
  arm: ur5e
driver:
  joint_states: joint_states
  # After Jazzy: joint_trajectory_controller/joint_trajectory
  trajectory: scaled_joint_trajectory_controller/joint_trajectory
  speed_scaling: speed_scaling_state_broadcaster/speed_scaling
