"""Policies, their file, and exploration. Nothing here imports PyTorch."""
