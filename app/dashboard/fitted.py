"""The fit on show: a run's draws, hand-set values, or a preview."""

from dataclasses import dataclass

from ptanoise_core.analysis.draws import JointDraws, conditional_draws, preview_draws, stored_draws
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.sampling.schedule import joined
from ptanoise_core.store.run import Run
from ptanoise_core.units import Floats

from .view import View


@dataclass(frozen=True, eq=False)
class Fit:
    """`typical` is one vector of values that fits well. `run` is None unless the draws are its."""

    bound: BoundModel
    draws: JointDraws
    typical: Floats
    caption: str
    run: Run | None = None


class FitView(View):
    """Its subject starts with the pulsar, the bound model, the run and the hand-set values."""

    watched = ("pulsar", "bound", "run", "status", "hand_values")

    def subject(self) -> tuple:
        workspace = self.workspace
        run = workspace.run if workspace.status and workspace.status.rounds else None
        return workspace.pulsar, workspace.bound, run, workspace.hand_values

    def fit(self, subject: tuple) -> Fit | None:
        _, bound, run, by_hand, *_ = subject
        if bound is None:
            return None
        if by_hand is not None:
            draws, ln_l = conditional_draws(bound, bound.starting_values(by_hand))
            return Fit(bound, draws, draws.values[0], f"Hand-set values, ln L = {ln_l:.2f}.")
        if run is None:
            draws = preview_draws(bound, dict(self.workspace.known))
            return Fit(bound, draws, draws.values[-1], "Preview from a few sweeps, not converged.")
        state, rounds = run.status().state, run.rounds()
        captions = {"converged": "Converged posterior.", "running": "Live draws, not converged."}
        chains, ln_ls = joined(rounds)
        best = bound.values(chains.reshape(ln_ls.size, -1)[ln_ls.argmax()])
        return Fit(
            bound, stored_draws(bound, rounds), best, captions.get(state, "Not converged."), run
        )
