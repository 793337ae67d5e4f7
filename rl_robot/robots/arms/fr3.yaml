# Franka Research 3. Position, speed and torque limits are in the URDF; the rest are the maker's.
name: fr3
urdf: package://rl_robot/robots/arms/fr3.urdf
flange: link8
home: [0, -0.7, 0, -1.95, 0, 2.8208, 0]
# Below 0.75, joint 6 lets link 7 meet link 5 on the Panda, which has the same dimensions.
min_position: [-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.75, -3.0196]
max_acceleration: [10, 10, 10, 10, 10, 10, 10]
max_jerk: [5000, 5000, 5000, 5000, 5000, 5000, 5000]
# A guess. franka_ros2's controller is a PD on effort, which lags only while accelerating.
servo_lag: 0.01
