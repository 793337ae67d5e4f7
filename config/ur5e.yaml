# Universal_Robots_ROS2_Driver. Its controller is in controllers/.
rig:
  arm: ur5e
driver:
  joint_states: joint_states
  # After Kilted: joint_trajectory_controller/joint_trajectory
  trajectory: scaled_joint_trajectory_controller/joint_trajectory
  speed_scaling: speed_scaling_state_broadcaster/speed_scaling
