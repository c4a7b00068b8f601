"""Noise components, priors, the model file and simulation."""
