"""The large-sample limit of instability, from one fit."""
