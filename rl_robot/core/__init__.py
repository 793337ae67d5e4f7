"""What every layer stands on: arrays, compiled kernels, files, stored state and errors."""
