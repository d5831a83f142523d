"""What all folders share: input, distances, labels, threads, warnings and pickles."""
