"""Hierarchical fits by expectation propagation: a Gaussian stands for each likelihood where the population lies."""
