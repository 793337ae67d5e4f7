rig:
  arm:
    urdf: six_joints.urdf
    flange: tool
    home: [0, -0.3, 0.1, -0.2, 0, 0]
    max_acceleration: [10, 10, 10, 20, 20, 20]
    link_radius: [0.08, 0.08, 0.06, 0.05, 0.04, 0.04, 0.04]
    cup_opening: [-1, 0, 0]
