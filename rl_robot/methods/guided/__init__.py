"""Methods that learn from the trajectory optimiser."""
