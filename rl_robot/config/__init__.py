"""The loader of settings. Each package keeps its own beside its code."""
