"""Compiled hot loops. They release the GIL and import nothing from the layers above."""
