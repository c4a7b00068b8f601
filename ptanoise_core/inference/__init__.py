"""The likelihood, the sampler and its diagnostics."""
