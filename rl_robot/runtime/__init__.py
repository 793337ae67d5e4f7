"""Actors, the trainer and run folders, apart from any transport."""
