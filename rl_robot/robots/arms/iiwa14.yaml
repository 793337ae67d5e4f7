# KUKA LBR iiwa 14. Speeds and torques are the maker's; the accelerations are measured figures.
name: iiwa14
urdf: package://pybullet_data/kuka_iiwa/model.urdf
flange: lbr_iiwa_link_7
home: [0, 0, 0, -1.2, 0, 0.370796, 0]
max_velocity: [1.4835, 1.4835, 1.7453, 1.3089, 2.2689, 2.3561, 2.3561]
max_acceleration: [8.57, 8.57, 8.74, 11.36, 12.23, 15.72, 15.72]
max_effort: [320, 320, 176, 176, 110, 40, 40]
# This link's origin is 0.045 m behind the flange.
cup_position: [0, 0, 0.195]
cup_opening: [-1, 0, 0]
# lbr_fri_ros2_stack filters the command. This is for a joint_position_tau of 0.02.
servo_lag: 0.02
