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
    softness:
      moving_joints: [0, 1, 2]
      frequency: []
      damping: []
      compliance: []
  string_length: 0.4
  ball_mass: 0.024
  ball_drag: 0.0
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
reward:
  kober_peters: 1.0
  approach: 2.0
  catch: 1.0
  effort: 0.001
  shaping: 1.0
  extra: {}
  discount: 0.99
method: d4pg
env: Pendulum-v1
seed: 0
demos: null
device: cpu
gym:
  arguments: {max_episode_steps: 10}
  hidden: []
  action_repeat: 1
  reward_delay: 1
  one_hot: true
training: {steps: 40, attempts: null, patience: 300000, round_episodes: 8, round_steps: 200, overlap: false,
  evaluation_interval: 1000, evaluation_episodes: 1, target_catch_rate: 1.0, target_return: null, checkpoint_interval: 10.0,
  gif: false}
learner:
  actor_layers: [2]
  critic_layers: [2]
  actor_learning_rate: 0.001
  critic_learning_rate: 0.002
  batch_size: 4
  updates_per_step: 1.0
  return_steps: 3
  target_rate: 0.02
  replay_capacity: 64
  warm_up_steps: 20
  exploration_noise: 0.25
  noise_correlation: 0.0
  target_noise: 0.0
  policy_delay: 1
  anchor_weight: 0.3
  temperature: 0.01
  target_interval: 1
  layer_norm: true
  critics: 1
  distributional: true
  dueling: false
  double: false
  prioritised: true
  bellman_residual: false
  memory_steps: 2
  memory_size: 2
  exploration: gaussian
  noise_exponent: 1.0
  epsilon: 0.05
  epsilon_steps: 10000
  disagreement_bonus: 0.0
  action_levels: 3
on_policy: {trace_decay: 0.9, critic_epochs: 10, actor_epochs: 10, clip_range: 0.2, largest_divergence: 0.01,
  entropy_weight: 0.0, asynchronous: false}
tabular:
  entries: []
  bins: 4
  ranges: []
  model: auto
  initial_value: 0.0
  step_exponent: 0.5
  backup: greedy
  known_visits: 20
  max_reward: 1.0
  escape_chance: 0.01
  prior_visits: 0.3
search:
  policy: linear
  layers: [16]
  simulator: model
  population: 128
  episodes: 1
  noise: 0.05
  learning_rate: 0.02
  weight_decay: 0.005
  parent_share: 0.1
  restart_generations: 100
scale: {workers: null, address: null, patience: 120.0}
guided: {model_string_length: null, swings: 2, rounds: 4, episodes: 64, imitation_updates: 1200, critic_gradients: true,
  actor_learning_rate: 0.0001}
gps: {guiding_episodes: 512, adaptive_episodes: 64, temperature: 0.05, iterations: 20}
power: {basis_spacing: 0.08, noise: 1.0, kept_attempts: 3}
imitation: {updates: 20000, expectile: 0.7, advantage_scale: 0.2, return_temperature: 0.1, discriminator_blur: 0.3,
  discriminator_delay: 4, skills: true, skill_steps: 5, skill_size: 4, target_divergence: 1.0}
plugin: {}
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
recorder:
  time_limit: 120.0
  cup_speed: 0.25
  joint_speed: 1.0
  acceleration_share: 0.5
  input_timeout: 0.15
  twist_topic: cup/twist
  gamepad:
    topic: joy
    axes: [1, 0, 3]
    signs: [1, 1, 1]
    dead_zone: 0.1
    enable: 9
    start: 0
    stop: 1
    keep: 2
    discard: 3
robot: {attempts: 10, catches_to_finish: 5, max_faults: 3, dead_man: false, required_catch_rate: 0.9,
  critic_updates: 500, exploration_noise: 0.03}
