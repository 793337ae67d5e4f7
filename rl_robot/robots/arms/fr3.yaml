# Franka Research 3. Position, speed and torque limits are in the URDF; the rest are the maker's.
name: fr3
urdf: package://rl_robot/robots/arms/fr3.urdf
flange: link8
home: [0, -0.7, 0, -1.95, 0, 2.8208, 0]
# Below 0.75, joint 6 lets link 7 meet link 5 on the Panda, which has the same dimensions.
min_position: [-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.75, -3.0196]
max_acceleration: [10, 10, 10, 10, 10, 10, 10]
max_jerk: [5000, 5000, 5000, 5000, 5000, 5000, 5000]
# Under the gains of franka_ros2's controller, a PD on effort, and round this home pose.
# benchmarks/fr3_servos.py derives them from those gains and the URDF's inertias.
servo_lag: 0.0047
softness:
  moving_joints: [0, 1, 3]
  frequency: [21.75, 14.27, 17.7, 14.62, 20.0, 14.93, 20.0]
  damping: [0.566, 0.359, 0.304, 0.401, 0.5, 0.223, 0.5]
  compliance:
  - [0.000688, -5.4e-05, -1.4e-05, -0.004336, -0.000202, 0.000137, -0.000411, 0.001058, -0.000629, -2.8e-05, -3.4e-05, 3.4e-05]
  - [-7.1e-05, 0.003471, -0.001556, -0.000511, -0.005447, 0.000446, 0.001383, 0.000532, 0.000112, -0.000402, 0.003228, -0.001222]
  - [0.000623, -4.1e-05, -2.5e-05, 0.000381, -0.000115, 0.000177, -0.000351, 0.004796, -0.001753, -0.000108, -0.000151, 8.0e-06]
  - [0.0, -0.001725, 0.001203, 3.7e-05, 0.000853, -0.004848, 0.001021, -0.000628, -6.4e-05, -0.001953, -0.000986, -9.4e-05]
  - [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
  - [3.2e-05, -0.000439, 0.0002, 5.3e-05, -0.00468, 0.003843, 0.000113, -0.000297, -3.0e-05, 0.00039, -0.000902, 5.0e-05]
  - [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
