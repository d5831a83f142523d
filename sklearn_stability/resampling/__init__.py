"""Fitting candidates on samples of the rows, and measuring the fits."""
