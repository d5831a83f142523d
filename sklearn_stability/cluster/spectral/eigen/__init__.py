"""The smallest eigenvectors of a Laplacian."""
