"""What sets each of some given clusters apart, in the table's own units."""
