rig:
  arm:
    name: panda
    urdf: package://pybullet_data/franka_panda/panda.urdf
    base: panda_link0
    flange: panda_link8
    home: [0.0, -0.7, 0.0, -1.95, 0.0, 2.8208, 0.0]
    min_position: [-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, 0.75, -2.8973]
    max_position: [2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973]
    max_velocity: [2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61]
    max_acceleration: [15.0, 7.5, 10.0, 12.5, 15.0, 20.0, 20.0]
    max_jerk: [7500.0, 3750.0, 5000.0, 6250.0, 7500.0, 10000.0, 10000.0]
    max_effort: [87.0, 87.0, 87.0, 87.0, 12.0, 12.0, 12.0]
    joint_limits: null
    link_shift: null
    link_radius: [0.16, 0.13, 0.13, 0.12, 0.131, 0.13, 0.09, 0.091]
    cup_position: [0.0, 0.0, 0.15]
    cup_opening: [1.0, 0.0, 0.0]
    servo_lag: 0.0
  string_length: 0.4
  ball_mass: 0.024
  ball_radius: 0.02
  cup_radius: 0.035
  cup_depth: 0.07
  cup_wall: 0.004
  keep_out: []
control: {rate: 50.0, lead_steps: 2, limit_margin: 0.05, position_margin: 0.05, clearance: 0.02}
sensing:
  rate: 120.0
  noise: 0.0005
  dropout: 0.03
  delay: [0.005, 0.025]
episode:
  duration: 4.0
  hold_time: 0.5
  start_angle: 0.1
  string_spread: 0.01
  mass_spread: 0.2
  command_delay: [0.0, 0.01]
reward: {kober_peters: 1.0, approach: 2.0, catch: 1.0, effort: 0.001, shaping: 1.0, discount: 0.995}
method: td3
seed: 0
training: {steps: 10, patience: 250000, round_episodes: 8, evaluation_interval: 10000, evaluation_episodes: 1,
  target_catch_rate: 1.0, gif: false}
learner:
  actor_layers: [2]
  critic_layers: [2]
  actor_learning_rate: 0.0003
  critic_learning_rate: 0.001
  batch_size: 256
  updates_per_step: 0.25
  return_steps: 5
  target_rate: 0.02
  replay_capacity: 1000000
  warm_up_steps: 5000
  exploration_noise: 0.25
  noise_correlation: 0.0
  target_noise: 0.1
  policy_delay: 2
  anchor_weight: 0.3
  temperature: 0.01
guided: {model_string_length: null, swings: 2, rounds: 4, episodes: 64, imitation_updates: 1200, critic_gradients: true,
  actor_learning_rate: 0.0001}
driver: {joint_names: null, joint_states: joint_states, trajectory: joint_trajectory_controller/joint_trajectory,
  speed_scaling: null}
ball_sensor:
  topic: ball/position
  message: point
  frame: null
  position: [0.0, 0.0, 0.0]
  orientation: [0.0, 0.0, 0.0]
  scale: 1.0
  delay: 0.0
guards: {start_distance: 0.7, homing_speed: 0.4, tracking_error: 0.08, joint_timeout: 0.1, ball_timeout: 0.25,
  settle_timeout: 30.0}
