"""From a table as users hold it to a matrix that is fit for distances."""
