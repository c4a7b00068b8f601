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
from ..model.array import ArrayModel
from ..model.bound import BoundModel
from ..model.modelfile import parse_model
from ..sampling import array_sampler
from ..sampling import chain as sampler
from ..sampling.array_sampler import ArrayProposals
from ..sampling.chain import Segment
from ..sampling.proposals import Proposals
from ..units import Floats


@dataclass(frozen=True)
class PulsarProblem:
    feather: bytes
    model: bytes

    @property
    def likelihood(self) -> Likelihood:
        return _pulsar_likelihood(self)

    def learn(self, draws: Floats | None, is_tuning: bool) -> Proposals:
        proposals = Proposals.of(self.likelihood.bound, draws, is_tuning)
        if draws is not None and is_tuning:
            return proposals.with_searched_modes(self.likelihood, draws)
        return proposals

    def advance(
        self, proposals: Proposals, start: Floats | None, stream: tuple[int, ...], sweeps: int
    ) -> Segment:
        return sampler.advance(self.likelihood, proposals, start, stream, sweeps)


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

    def learn(self, draws: Floats | None, is_tuning: bool) -> ArrayProposals:
        return ArrayProposals.of(self.likelihood.bound, draws)

    def advance(
        self, proposals: ArrayProposals, start: Floats | None, stream: tuple[int, ...], sweeps: int
    ) -> Segment:
        return array_sampler.advance(self.likelihood, proposals, start, stream, sweeps)

    def stored(self, kind: str, pulsar: int) -> Floats:
        """A pulsar's "matrix", or the "red" noise's values in draws of its own run."""
        with np.load(io.BytesIO(self.matrices), allow_pickle=False) as arrays:
            return arrays[f"{kind}_{pulsar}"]


@lru_cache(maxsize=4)
def _array_likelihood(problem: ArrayProblem) -> ArrayLikelihood:
    threadpool_limits(1)
    record = json.loads(problem.record)
    members = record["members"]
    matrices = [problem.stored("matrix", number) for number in range(len(members))]
    constants = [member["constant"] for member in members]
    return ArrayLikelihood(ArrayModel(record["common"], members), matrices, constants)


Problem = PulsarProblem | ArrayProblem
