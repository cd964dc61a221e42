"""Drift for people to read: each column's bins, and a sentence on how it differs."""

from collections.abc import Callable, Sequence

import numpy as np

from ordinate.arrays import Counts, Floats
from ordinate.formatting import figure, percent, quote, quote_all
from ordinate.model.encoding.encodings import iso_time
from ordinate.model.model import Model
from ordinate.model.scores import finite_or_none
from ordinate.model.screening import EDGES, FIRST_EDGE, MISSING_BIN, UNSEEN_BIN
from ordinate.monitoring.drift import MIN_ROWS, DriftReference, Measures
from ordinate.monitoring.histograms import shares
from ordinate.schemas.monitoring import ColumnDrift, Drift, DriftBin, Verdict

_NAMED_LEVELS = 3


def measure_drift(model: Model, counts: Counts) -> Drift:
    """`counts` is a sum of arrays that `Model.screen` has added to."""
    reference = DriftReference(model)
    measures = reference.measure(counts)
    columns = [
        _Column(reference, measures, index, drifted).report()
        for index, drifted in enumerate(measures.drifted)
    ]
    return Drift(
        row_count=measures.row_count,
        verdict=_verdict(measures.row_count, bool(measures.drifted.any())),
        features=columns[: len(model.features)],
        predictions=columns[len(model.features) :],
    )


def _verdict(row_count: int, drifted: bool) -> Verdict:
    if row_count < MIN_ROWS:
        return "too_few_rows"
    return "drifted" if drifted else "stable"


class _Column:
    """A feature, or a target's prediction."""

    def __init__(self, reference: DriftReference, measures: Measures, index: int, drifted: bool) -> None:
        feature = reference.features[index] if index < len(reference.features) else None
        self._name = feature.name if feature else reference.targets[index - len(reference.features)]
        self._subject = quote(self._name) if feature else f"The prediction of {quote(self._name)}"
        self._type = feature.type if feature else "number"
        self._levels = feature.levels if feature else ()
        self._edges: Floats = reference.bins.layout[index, FIRST_EDGE : FIRST_EDGE + EDGES]
        self._write: Callable[[float], str] = iso_time if self._type == "datetime" else figure
        self._whole = shares(reference.bins.training[index])
        self._expected, self._recent = shares(measures.expected[index]), shares(measures.recent[index])
        self._in_season = bool(measures.in_season[index])
        self._has_rows = measures.row_count > 0
        self._psi, self._threshold = float(measures.psi[index]), float(measures.threshold[index])
        self._verdict = _verdict(measures.row_count, drifted)

    def report(self) -> ColumnDrift:
        def if_any_rows(value: float) -> float | None:
            return value if self._has_rows else None

        bins = [
            DriftBin(
                label=self._label(at),
                training_share=self._expected[at],
                recent_share=if_any_rows(self._recent[at]),
            )
            for at in np.flatnonzero(self._expected + self._recent).tolist()
        ]
        return ColumnDrift(
            name=self._name,
            psi=if_any_rows(self._psi),
            threshold=finite_or_none(self._threshold) if self._has_rows else None,
            missing_share=if_any_rows(self._recent[MISSING_BIN]),
            training_missing_share=self._whole[MISSING_BIN],
            unseen_share=if_any_rows(self._recent[UNSEEN_BIN]) if self._type == "category" else None,
            verdict=self._verdict,
            bins=bins,
            description=self._description(),
        )

    def _label(self, at: int) -> str:
        if at == MISSING_BIN:
            return "blank"
        if at == UNSEEN_BIN:
            return "a new level"
        if self._type == "category":
            return _levels_text(self._levels[at::UNSEEN_BIN])
        if at == 0:
            return f"below {self._write(self._edges[0])}"
        if at == EDGES:
            return f"above {self._write(self._edges[-1])}"
        # The outermost edges lie far outside the training range, so they are shown only once rows pass them.
        shown = self._expected + self._recent > 0
        low, high = self._edges[at - 1], self._edges[at]
        if at == 1 and not shown[0]:
            return f"up to {self._write(high)}"
        if high == self._edges[-1] and not shown[EDGES]:
            return f"over {self._write(low)}"
        if np.nextafter(low, high) == high:
            return self._write(high)
        return f"{self._write(low)} to {self._write(high)}"

    def _description(self) -> str:
        if self._verdict == "too_few_rows":
            return f"{self._subject} cannot be judged on fewer than {MIN_ROWS} rows."
        if self._in_season:
            return f"{self._subject} differs from the training rows only as the seasons and trends explain."
        if self._verdict == "stable":
            return f"{self._subject} is much as in the training rows."
        state, bins = self._largest_change()
        recent, expected = percent(self._recent[bins].sum()), percent(self._expected[bins].sum())
        return f"{self._subject} {state} in {recent} of recent rows, against {expected} of the training rows."

    def _largest_change(self) -> tuple[str, slice]:
        """What to say, and the bins that it is about: those whose share has risen the most."""
        changes = [("is blank", slice(MISSING_BIN, None))]
        if self._type == "category":
            changes.append(("has a new level", slice(UNSEEN_BIN, MISSING_BIN)))
            changes += [
                (f"is {self._label(at)}", slice(at, at + 1))
                for at in range(min(len(self._levels), UNSEEN_BIN))
            ]
        else:
            lower, higher = ("earlier", "later") if self._type == "datetime" else ("lower", "higher")
            edges = list(enumerate(map(self._write, self._edges), 1))
            changes += [
                (f"is {higher}: it is above {edge}", slice(at, EDGES + 1)) for at, edge in edges[::-1]
            ]
            changes += [(f"is {lower}: it is at most {edge}", slice(0, at)) for at, edge in edges]
        rises = self._recent - self._expected
        fewer_blanks = ("is blank", slice(MISSING_BIN, None))
        best = max(changes, key=lambda change: round(rises[change[1]].sum(), 9))
        return fewer_blanks if -rises[MISSING_BIN] >= rises[best[1]].sum() - 1e-9 else best


def _levels_text(levels: Sequence[str]) -> str:
    return quote(levels[0]) if len(levels) == 1 else f"one of {quote_all(levels, _NAMED_LEVELS)}"
