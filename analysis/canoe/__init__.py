"""The analysis of the canoe task."""
