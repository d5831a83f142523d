"""The entry points: each validates its input, calls the layers below, and stores the result."""
