"""Guided examples: a question on a simulated pulsar, the models that settle it, and what to see."""

from dataclasses import dataclass
from functools import cached_property

from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import demo_pulsar
from ptanoise_core.model.variants import with_process, without

from .presets import INJECTED, named_preset

SEED = 1


@dataclass(frozen=True)
class Step:
    """It shows the run of the injected model, or else that of the rival."""

    tab: str
    text: str
    shows_rival: bool = False


@dataclass(frozen=True)
class Example:
    """The rival model gives the `component` another `kernel`, or lacks it."""

    question: str
    summary: str
    pulsar: str
    component: str
    kernel: str | None
    steps: tuple[Step, ...]

    @cached_property
    def models(self) -> list[BoundModel]:
        """The injected one, and its rival."""
        injected = injected_model(self.pulsar)
        rival = (
            with_process(injected.model, self.component, self.kernel)
            if self.kernel
            else without(injected.model, self.component)
        )
        return [injected, BoundModel(injected.pulsar, rival)]


def injected_model(demo: str) -> BoundModel:
    pulsar = demo_pulsar(demo)
    return BoundModel(pulsar, named_preset(pulsar, INJECTED).model)


EXAMPLES = {
    "periodic": Example(
        "Is the dispersion quasi-periodic?",
        "Two kernels describe the same changes in dispersion measure (DM). A Bayes factor decides.",
        "demo-qp",
        "dm_gp",
        "se",
        (
            Step(
                "Reconstruction",
                "The top panel holds the timing residuals. Below it, the DM that a quasi-periodic "
                "(QP) kernel recovers from them follows the dashed truth.",
            ),
            Step(
                "Posteriors",
                "Dashed lines mark the injected values. The period p peaks at 200 days, or "
                "log₁₀ p/yr = −0.26; its lesser peaks are aliases on the 15-day grid.",
            ),
            Step(
                "Compare/League",
                "The league ranks this model against one with a smooth (SE) kernel. Tick other "
                "kernels and launch them to rank those too.",
            ),
        ),
    ),
    "scattering": Example(
        "Where does unmodelled scattering go?",
        "A model without a ν⁻⁴ process still fits, by blaming the wrong noise.",
        "demo-scattering",
        "chrom_gp",
        None,
        (
            Step(
                "Reconstruction",
                "This fit has no chromatic process. Its DM takes up the scattering, and strays far "
                "from the dashed truth with narrow bands.",
                shows_rival=True,
            ),
            Step(
                "Compare/Overlay",
                "Both fits together. With the chromatic process of the injected model, the DM is "
                "smooth again, and the red noise changes too.",
            ),
            Step("Compare/League", "The evidence says whether the process is needed."),
        ),
    ),
    "dip": Example(
        "Did the dispersion drop suddenly?",
        "A dip like those of J1713+0747, fitted with and without an event.",
        "demo-dip",
        "dmexp",
        None,
        (
            Step(
                "Reconstruction",
                "Without an event the DM process must follow the dip at MJD 57510 by itself. "
                "Press Find events to search for it.",
                shows_rival=True,
            ),
            Step("Reconstruction", "With a dip in the model, the DM process can stay smooth."),
            Step("Compare/League", "The Bayes factor weighs the dip against its three parameters."),
        ),
    ),
}
