"""The learning methods. `core/methods.py` lists them."""
