"""On-policy methods. Each is only its way to improve the actor."""
