"""What the neural methods are put together from."""
