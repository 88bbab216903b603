"""The two papers, redone with the model code that sessions and fits use."""
