"""Methods that keep a table over cells and choices."""
