"""The rl-robot command."""
