env: Reach-v0
method: sac
training:
  steps: 4000
# A reach takes a few steps, so a short horizon is enough, and is learned sooner.
reward:
  discount: 0.8
learner:
  return_steps: 1
