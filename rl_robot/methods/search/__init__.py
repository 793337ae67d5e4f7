"""Gradient-free search. Each actor keeps a copy of it, so only scores travel."""
