"""From evaluations to a decision: scores, ranks, the verdict, and its wording."""
