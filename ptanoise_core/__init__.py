"""The numerics of ptanoise. Each folder imports only from those listed before it:

data, model, inference, analysis, interop, jobs.
"""
