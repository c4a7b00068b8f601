"""Commands that examine finished runs."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from ptanoise_core.analysis.model_checks import pressed_priors
from ptanoise_core.model.ecorr import ECORR
from ptanoise_core.workflows.leakage import Reading

from ..api import diagnostics
from ..api.runs import open_run
from ..figures.checks import check_table, describe_pressed
from ..figures.leakage import ladder_table, leftover_table, shift_table, trade_table
from . import NOT_CONVERGED
from .common import as_text, show


def residuals_command(options: Namespace) -> None:
    run = open_run(options.run, options.home)
    levels, pressed = diagnostics.check_residuals(run), pressed_priors(run.bound, run.draws()[0])
    tests = ("anderson_darling", "without_outliers", "outliers")
    result: dict[str, Any] = {
        name: {key: asdict(getattr(found, key)) for key in tests} for name, found in levels.items()
    }
    result["pressed"] = {parameter.name: side for parameter, side, _ in pressed}
    show(options, result, "\n\n".join([*as_text(check_table(levels)), describe_pressed(pressed)]))


def _plain(reading: Reading) -> dict[str, Any]:
    if reading.upper_limit is not None:
        return {"significant": False, "upper_limit_95": reading.upper_limit}
    interval = dict(zip(("q16", "median", "q84"), reading.interval.tolist(), strict=True))
    return {"significant": reading.is_significant, **interval}


def leakage_command(options: Namespace) -> int:
    given = {"ladder": options.ladder, "home": options.home, "workers": options.workers}
    found = diagnostics.leakage(options.run, options.baseline, **given)
    leak, rungs = found.leakage, found.ladder
    result = {
        "baseline": leak.baseline and leak.baseline.id,
        "findings": [
            {"text": f.text, "alert": f.is_alert, "next": f.action} for f in found.findings
        ],
        "shifts": {
            name: {"baseline": _plain(s.before), "run": _plain(s.after), "sigmas": s.sigmas}
            for name, s in leak.shifts.items()
        },
        "ladder": {
            rung: {
                name: _plain(each)
                for name, each in readings.items()
                if each.parameter.quantity == ECORR
            }
            for rung, readings in rungs.items()
        },
        "leftovers": [asdict(each) for each in leak.leftovers],
        "trades": [asdict(each) for each in leak.trades],
    }
    tables = [shift_table(leak)]
    if len(rungs) > 2:
        tables.append(ladder_table(rungs))
    parts = as_text(*tables, leftover_table(leak), trade_table(leak.trades))
    said = (f"{f.text} Next: {f.action}." if f.action else f.text for f in found.findings)
    show(options, result, "\n\n".join([*parts, "\n".join(said)]))
    return NOT_CONVERGED if any("not converged" in rung for rung in rungs) else 0


def report_command(options: Namespace) -> int:
    runs = [open_run(each, options.home) for each in options.runs]
    diagnostics.write_report(runs, options.out)
    converged = all(run.status().converged for run in runs)
    text = f"Wrote {options.out}."
    if not converged:
        text += " Some of its runs are NOT CONVERGED."
    show(options, {"file": str(options.out), "converged": converged}, text)
    return 0 if converged else NOT_CONVERGED
