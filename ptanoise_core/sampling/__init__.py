"""The blocked, collapsed Gibbs sampler, its schedule and its diagnostics."""
