"""What a worker needs to sample: a job's stored files, byte for byte."""

import io
import json
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from ..data.formats.feather import decode_feather
from ..likelihood.array import ArrayLikelihood
from ..likelihood.pulsar import Likelihood
from ..model.bound import BoundModel
from ..model.modelfile import parse_model
from ..units import Floats
from .array_record import array_model


@dataclass(frozen=True)
class PulsarProblem:
    feather: bytes
    model: bytes

    @property
    def likelihood(self) -> Likelihood:
        return _pulsar_likelihood(self)


@lru_cache(maxsize=12)
def _pulsar_likelihood(problem: PulsarProblem) -> Likelihood:
    # More threads would gain little, and could change the last digits of a draw.
    threadpool_limits(1)
    return Likelihood(BoundModel(decode_feather(problem.feather), parse_model(problem.model)))


@dataclass(frozen=True)
class ArrayProblem:
    record: bytes
    matrices: bytes

    @property
    def likelihood(self) -> ArrayLikelihood:
        return _array_likelihood(self)

    def stored(self, kind: str, pulsar: int) -> Floats:
        """A pulsar's "matrix", or the "red" noise's values in draws of its own run."""
        with np.load(io.BytesIO(self.matrices), allow_pickle=False) as arrays:
            return arrays[f"{kind}_{pulsar}"]


@lru_cache(maxsize=4)
def _array_likelihood(problem: ArrayProblem) -> ArrayLikelihood:
    threadpool_limits(1)
    model = array_model(json.loads(problem.record))
    return ArrayLikelihood(model, [problem.stored("matrix", n) for n in range(len(model.pulsars))])


Problem = PulsarProblem | ArrayProblem
