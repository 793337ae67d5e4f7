"""Swing a ball on a string into the cup from which it hangs."""
