"""The numerics of ptanoise. Each folder imports only from those listed before it:

data, model, likelihood, sampling, evidence, analysis, interop, store, jobs, workflows.
"""
