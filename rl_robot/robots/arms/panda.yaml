# Franka Emika Panda. Limits: the maker's, as in libfranka 0.9.2 (rate_limiting.h).
name: panda
urdf: package://pybullet_data/franka_panda/panda.urdf
base: panda_link0
flange: panda_link8
home: [0, -0.7, 0, -1.95, 0, 2.8208, 0]
# The maker allows joint 6 down to -0.0175, but below 0.75 link 7 can meet link 5.
min_position: [-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, 0.75, -2.8973]
max_position: [2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973]
max_velocity: [2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61]
max_acceleration: [15, 7.5, 10, 12.5, 15, 20, 20]
max_jerk: [7500, 3750, 5000, 6250, 7500, 10000, 10000]
max_effort: [87, 87, 87, 87, 12, 12, 12]
