"""EFAC, EQUAD and ECORR as a par file's lines."""

import numpy as np

from ..data.epochs import EPOCH_SECONDS, group_times
from ..model.ecorr import Ecorr
from ..model.white import Efac
from ..units import MICROSECOND, Ints, Mask
from .par_draft import Draft, NoKeywordError, line
from .par_selectors import Selector

type Epochs = set[tuple[int, ...]]
"""The rows of each epoch."""

_TEMPO2_LINES = {"T2EFAC": 100, "ECORR": 50}


def write_white(draft: Draft) -> None:
    white = draft.bound.white
    for efac in white.efacs:
        slots = [term.slot for term in (efac, white.terms_with(efac)[0]) if term]
        with draft.writing(f"the white noise of '{efac.owner}'", slots):
            _write_diagonal(draft, efac)
    ecorrs = _Ecorrs(draft)
    for ecorr in white.ecorrs:
        with draft.writing(f"the ECORR of '{ecorr.owner}'", [ecorr.slot]):
            ecorrs.write(ecorr)
    if ecorrs.differing:
        rule = "joins TOAs within 1 s at the telescope"
        if not draft.is_for_pint:
            rule = "counts single TOAs, and joins all backends' TOAs within 1 s"
        draft.notes.append(
            f"{draft.program} {rule}, so its ECORR epochs differ from those fitted for "
            f"{', '.join(ecorrs.differing)}."
        )
    for key, limit in () if draft.is_for_pint else _TEMPO2_LINES.items():
        if len(draft.keys(key)) > limit:
            draft.notes.append(f"tempo2 must be built for more than its usual {limit} {key} lines.")


def _can_name(draft: Draft, selector: Selector) -> bool:
    return draft.is_for_pint or bool(selector.flag)


def _no_selector(draft: Draft) -> NoKeywordError:
    means = "flag, FREQ or MJD" if draft.is_for_pint else "flag"
    return NoKeywordError(f"No {means} selects just its TOAs.")


def _write_diagonal(draft: Draft, efac: Efac) -> None:
    """Always T2EQUAD, since PINT scales TNEQ by EFAC and tempo2 does not."""
    toas, values, mask = draft.toas, draft.values, draft.toas.rows_mask(efac.rows)
    by = draft.bound.model.white.by
    own = toas.named(efac.owner, mask, by)
    selectors = [each for each in own if not toas.counts_twice(each)] or toas.cover(
        mask, lambda each: _can_name(draft, each) and not toas.counts_twice(each)
    )
    if not selectors and not own:
        raise _no_selector(draft)
    if not selectors:
        draft.notes.append(
            f"The tim file has {own[0]} twice on a line, so tempo2 will apply its T2EFAC and "
            "T2EQUAD twice. Remove the repeats."
        )
    tag = {"name": efac.owner, "by": by} if selectors and selectors != own else {}
    numbers = {"T2EFAC": values[efac.slot]}
    if equad := draft.bound.white.terms_with(efac)[0]:
        scale = 1 if equad.is_scaled else values[efac.slot]
        numbers["T2EQUAD"] = 10 ** values[equad.slot] / MICROSECOND / scale
    draft.add(tag, *(line(key, each, numbers[key]) for each in selectors or own for key in numbers))


class _Ecorrs:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.toas, self.pulsar = draft, draft.toas, draft.bound.pulsar
        self.differing: list[str] = []
        # PINT refuses a selector twice, and tempo2 gives a TOA only one ECORR.
        self._used: set[Selector] = set()
        self._covered = np.zeros(self.pulsar.n_toas, bool)

    def write(self, ecorr: Ecorr) -> None:
        draft, layer = self.draft, ecorr.layer
        epoch = np.full(self.pulsar.n_toas, -1)
        epoch[ecorr.rows] = ecorr.epoch
        mask = self.toas.rows_mask(ecorr.rows)
        if layer.name and not draft.is_for_pint:
            self._check_alone(mask)
        selectors = self._selectors(ecorr, mask, epoch)
        theirs = set().union(*(self._their_epochs(self.toas.mask(each)) for each in selectors))
        if theirs != _grouped(np.flatnonzero(epoch >= 0), epoch[epoch >= 0]):
            if layer.epoch_seconds != EPOCH_SECONDS or layer.single_toas:
                raise NoKeywordError(f"{draft.program} would form other epochs.")
            self.differing.append(ecorr.owner)
        self._used |= set(selectors)
        self._covered |= mask
        tag: dict[str, object] = {"name": ecorr.owner} if layer.name else {}
        tag |= {"single_toas": True} if layer.single_toas else {}
        size = 10 ** draft.values[ecorr.slot] / MICROSECOND
        draft.add(tag, *(line("ECORR", each, size) for each in selectors))

    def _check_alone(self, mask: Mask) -> None:
        joined = [row for rows in self._their_epochs(mask) for row in rows]
        if self._covered[joined].any() or not mask[joined].all():
            raise NoKeywordError("tempo2 gives all simultaneous TOAs one and the same ECORR.")

    def _selectors(self, ecorr: Ecorr, mask: Mask, epoch: Ints) -> list[Selector]:
        """Several lines with one value will do, as long as no epoch is divided among them."""
        counted = epoch >= 0

        def suits(selector: Selector) -> bool:
            if selector in self._used or not _can_name(self.draft, selector):
                return False
            inside = self.toas.mask(selector)
            return not np.isin(epoch[counted & inside], epoch[counted & ~inside]).any()

        own = self.toas.named(ecorr.value or "", mask, ecorr.layer.by or "")
        if not (found := list(filter(suits, own)) or self.toas.cover(mask, suits, counted)):
            raise _no_selector(self.draft)
        return found

    def _their_epochs(self, mask: Mask) -> Epochs:
        if self.draft.is_for_pint:
            rows = np.flatnonzero(mask)
            groups = _grouped(rows, group_times(self.pulsar.site_toas[rows], EPOCH_SECONDS))
            return {group for group in groups if len(group) > 1}
        epoch = group_times(self.pulsar.toas, EPOCH_SECONDS)
        rows = np.flatnonzero(np.isin(epoch, epoch[mask]))
        return _grouped(rows, epoch[rows])


def _grouped(rows: Ints, epoch: Ints) -> Epochs:
    order = np.argsort(epoch, kind="stable")
    groups = np.split(rows[order], np.flatnonzero(np.diff(epoch[order])) + 1)
    return {tuple(group.tolist()) for group in groups}
