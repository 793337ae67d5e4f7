# Universal Robots UR5e. Position, speed and torque limits are in the URDF.
name: ur5e
urdf: package://rl_robot/robots/arms/ur5e.urdf
flange: tool0
home: [0, -1.6, 0.9, -2.441593, -1.570796, 0]
# The maker publishes no acceleration limit. This is a modest choice of ours.
max_acceleration: [8, 8, 8, 10, 10, 10]
cup_opening: [0, -1, 0]
# The driver's servoj looks 30 ms ahead.
servo_lag: 0.03
