"""An arm task in PyBullet, with its sensor and its Gymnasium environment."""
