"""What knows no robot and no learner: arrays, compiled kernels, files, errors and schemas."""
