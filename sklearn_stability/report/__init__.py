"""One call from a table to a page. It only arranges what the other calls return."""
