"""Results as data, and the code that draws and stores them. Nothing here computes a result."""
