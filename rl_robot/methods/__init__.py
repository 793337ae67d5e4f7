"""The learning methods. `methods/registry.py` lists them."""
