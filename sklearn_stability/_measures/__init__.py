"""What is measured on a clustering. Nothing here fits a candidate or takes a decision."""
