"""The sections that any task's analysis can have. Each takes a `Study` and yields blocks."""
