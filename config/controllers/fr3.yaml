# For franka_ros2. docs/controller.md says how to load it.
/**/fr3_arm_controller:
  ros__parameters:
    type: joint_trajectory_controller/JointTrajectoryController
    joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
    command_interfaces: [effort]
    state_interfaces: [position, velocity]
    interpolate_from_desired_state: true
    open_loop_control: true  # the same, on Humble
    allow_trajectory_replacement: false
    constraints:
      goal_time: 0.3
      stopped_velocity_tolerance: 0.0  # unchecked, since a soft servo rings
      fr3_joint1: {trajectory: 0.2, goal: 0.015}
      fr3_joint2: {trajectory: 0.2, goal: 0.015}
      fr3_joint3: {trajectory: 0.2, goal: 0.015}
      fr3_joint4: {trajectory: 0.2, goal: 0.015}
      fr3_joint5: {trajectory: 0.2, goal: 0.015}
      fr3_joint6: {trajectory: 0.2, goal: 0.015}
      fr3_joint7: {trajectory: 0.2, goal: 0.015}
    gains:  # those of franka_fr3_moveit_config
      fr3_joint1: {p: 600.0, d: 30.0}
      fr3_joint2: {p: 600.0, d: 30.0}
      fr3_joint3: {p: 600.0, d: 30.0}
      fr3_joint4: {p: 600.0, d: 30.0}
      fr3_joint5: {p: 250.0, d: 10.0}
      fr3_joint6: {p: 150.0, d: 10.0}
      fr3_joint7: {p: 50.0, d: 5.0}
