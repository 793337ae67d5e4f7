"""Off-policy actor-critic methods, on shared parts."""
