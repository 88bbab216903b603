"""What to ask before collecting data: which models come back, and how many people it takes."""
