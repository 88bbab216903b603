"""The analysis of the clicks task."""
