"""Displays in the style of scikit-learn. matplotlib is imported only to draw."""
