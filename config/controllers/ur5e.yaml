# For Universal_Robots_ROS2_Driver. docs/controller.md says how to load it.

# Up to Kilted
/**/scaled_joint_trajectory_controller:
  ros__parameters:
    type: ur_controllers/ScaledJointTrajectoryController
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    interpolate_from_desired_state: true
    open_loop_control: true  # the same, on Humble
    allow_trajectory_replacement: false
    constraints:
      goal_time: 0.3
      stopped_velocity_tolerance: 0.0  # unchecked, since a soft servo rings
      shoulder_pan_joint: {trajectory: 0.2, goal: 0.015}
      shoulder_lift_joint: {trajectory: 0.2, goal: 0.015}
      elbow_joint: {trajectory: 0.2, goal: 0.015}
      wrist_1_joint: {trajectory: 0.2, goal: 0.015}
      wrist_2_joint: {trajectory: 0.2, goal: 0.015}
      wrist_3_joint: {trajectory: 0.2, goal: 0.015}
    speed_scaling_interface_name: speed_scaling/speed_scaling_factor

# After Kilted
/**/joint_trajectory_controller:
  ros__parameters:
    type: joint_trajectory_controller/JointTrajectoryController
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    interpolate_from_desired_state: true
    open_loop_control: true  # the same, on Humble
    allow_trajectory_replacement: false
    constraints:
      goal_time: 0.3
      stopped_velocity_tolerance: 0.0  # unchecked, since a soft servo rings
      shoulder_pan_joint: {trajectory: 0.2, goal: 0.015}
      shoulder_lift_joint: {trajectory: 0.2, goal: 0.015}
      elbow_joint: {trajectory: 0.2, goal: 0.015}
      wrist_1_joint: {trajectory: 0.2, goal: 0.015}
      wrist_2_joint: {trajectory: 0.2, goal: 0.015}
      wrist_3_joint: {trajectory: 0.2, goal: 0.015}
    speed_scaling:
      state_interface: speed_scaling/speed_scaling_factor
