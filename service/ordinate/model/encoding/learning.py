"""Learns each feature's encoding from training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import floor, isnan, log10
from sys import float_info
from typing import Literal, Self

import numpy as np

from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Counts, Floats, Indices
from ordinate.compiled import kernel
from ordinate.model.encoding.calendar_cycles import find_waves
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.encoding.encodings import (
    BLANK,
    MAX_LEVELS,
    CategoryEncoding,
    DateEncoding,
    Encoding,
    MeanEncoding,
    NumberEncoding,
    OrderEncoding,
)
from ordinate.model.encoding.target_means import target_means
from ordinate.model.features import Feature
from ordinate.model.sampling import spread_rows
from ordinate.schemas.training import Transform

_SAMPLE_ROWS = 10_000
_MOST_ONE_HOT, _ONE_HOT_CELLS = 1_000, 5_000_000
_LEAST_SKEWNESS = 1.0
_FEWEST_SKEWED_VALUES = 10
_CLIP_MARGIN = 0.25


@dataclass(frozen=True)
class TermChoices:
    """The request's `transforms`, `order` and `reference`, by feature number and with levels as codes."""

    transforms: Mapping[int, Transform] = field(default_factory=dict)
    order: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    reference: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Scheme:
    """What the search may vary. It applies to the features that `TermChoices` does not transform or order.

    A category of more than `target_means_above` levels becomes its target mean, and any other has a term
    for each level. `codes` adds the target mean of whole numbers that repeat. `skewed` takes the log of
    skewed numbers. `clip` holds numbers near their training range, and `calendar` adds a date's hour,
    weekday, month and day of the year.
    """

    target_means_above: int = MAX_LEVELS
    skewed: Literal["none", "log"] = "none"
    codes: bool = False
    clip: bool = False
    calendar: bool = False

    @classmethod
    def for_coefficients(cls, row_count: int) -> Self:
        """A term for every level, as far as memory allows: only those have standard errors that hold."""
        return cls(target_means_above=max(MAX_LEVELS, min(_MOST_ONE_HOT, _ONE_HOT_CELLS // row_count)))


def learn_encoder(
    features: Sequence[Feature],
    source: Floats,
    y: Floats,
    weights: Floats | None,
    choices: TermChoices,
    scheme: Scheme,
    seed: int = 0,
) -> tuple[Encoder, Floats]:
    """An encoder, and these rows as it encodes them, except that target means are cross-fitted."""
    rows = _Rows(source, weights)
    encodings = [_learn(rows, index, feature, choices, scheme) for index, feature in enumerate(features)]
    with_means = [
        index
        for index, encoding in enumerate(encodings)
        if isinstance(encoding, CategoryEncoding) and len(encoding.groups) > scheme.target_means_above
    ]
    if scheme.codes:
        with_means += [index for index in code_features(features, source) if index not in choices.transforms]
    if with_means:
        return _with_target_means(features, encodings, with_means, rows, y, seed)
    encoder = Encoder(features, encodings)
    return encoder, encoder.encode(source)


def skewed_features(features: Sequence[Feature], source: Floats) -> list[int]:
    """The numbers that `Scheme.skewed` may replace."""
    return [index for index, values in _sampled_numbers(features, source) if _suits_log(values)]


def code_features(features: Sequence[Feature], source: Floats) -> list[int]:
    """The whole numbers that may be codes: they have three values or more, each in two rows on average."""
    return [
        index
        for index, values in _sampled_numbers(features, source)
        if (values == np.floor(values)).all() and 3 <= len(np.unique(values)) <= len(values) / 2
    ]


def _sampled_numbers(features: Sequence[Feature], source: Floats) -> list[tuple[int, Floats]]:
    columns = source[spread_rows(len(source), _SAMPLE_ROWS)].T.copy()
    return [
        (i, values[~np.isnan(values)]) for i, values in enumerate(columns) if features[i].type == "number"
    ]


class _Rows:
    """The training rows, with what is cheaper to find for all the columns at once."""

    def __init__(self, source: Floats, weights: Floats | None) -> None:
        self.source, self.weights = source, weights
        self._sampled = spread_rows(len(source), _SAMPLE_ROWS)
        self._sorted_sample = np.sort(source[self._sampled].T.copy())
        self.blanks = np.zeros(source.shape[1], np.int64)
        self.lowest, self.highest = np.full(source.shape[1], np.inf), np.full(source.shape[1], -np.inf)
        _survey(source, self.blanks, self.lowest, self.highest)

    def sorted_sample(self, column: int) -> Floats:
        values: Floats = self._sorted_sample[column]
        return values[~np.isnan(values)] if self.blanks[column] else values

    def median(self, column: int) -> float | None:
        """Exact if it has blanks to fill, else that of a sample. None if the whole column is blank."""
        if self.blanks[column] == len(self.source):
            return None
        has_blanks = self.blanks[column] > 0
        rows = np.flatnonzero(~np.isnan(self.source[:, column])) if has_blanks else self._sampled
        if self.weights is None:
            ordered = np.sort(self.source[rows, column]) if has_blanks else self.sorted_sample(column)
            below, above = ordered[(len(rows) - 1) // 2], ordered[len(rows) // 2]
        else:
            rows = rows[np.argsort(self.source[rows, column])]
            totals = self.weights[rows].cumsum()
            middle = [totals.searchsorted(totals[-1] / 2, side) for side in ("left", "right")]
            below, above = self.source[rows[middle], column]
        return float(below) / 2 + float(above) / 2


def _learn(rows: _Rows, column: int, feature: Feature, choices: TermChoices, scheme: Scheme) -> Encoding:
    if column in choices.order:
        return _learn_order(rows.source[:, column], rows.weights, choices.order[column])
    if feature.type == "category":
        return _learn_category(rows.source[:, column], rows.weights, choices.reference.get(column))
    if feature.type == "datetime":
        waves = find_waves(rows.sorted_sample(column))
        return DateEncoding(rows.median(column) or 0.0, rows.blanks.item(column), waves, scheme.calendar)
    return _learn_number(rows, column, choices.transforms.get(column), scheme)


def _learn_number(rows: _Rows, column: int, asked: Transform | None, scheme: Scheme) -> NumberEncoding:
    median, transform = rows.median(column), asked or "none"
    if median is None:
        return NumberEncoding(float(transform == "log"), len(rows.source), transform, transform != "none")
    encoding = NumberEncoding(median, rows.blanks.item(column), transform, strict=transform != "none")
    lowest, highest, sample = rows.lowest.item(column), rows.highest.item(column), rows.sorted_sample(column)
    if asked is None and scheme.skewed == "log" and lowest >= 0 and _suits_log(sample):
        encoding = replace(encoding, transform="log", shift=0.0 if lowest else _small_value(sample))
    guessed_log = encoding.transform != transform
    if not (scheme.clip or guessed_log):
        return encoding
    margin = _CLIP_MARGIN * highest - _CLIP_MARGIN * lowest if scheme.clip else float_info.max
    # Half-way down to where the transform ends, so that it is defined for every input.
    least = -float_info.max if encoding.transform == "none" else lowest / 2
    return replace(encoding, limits=(max(lowest - margin, least), min(highest + margin, float_info.max)))


def _suits_log(values: Floats) -> bool:
    """Whether they are never negative, and lean to the right."""
    if len(np.unique(values)) < _FEWEST_SKEWED_VALUES or values.min() < 0:
        return False
    standard = Scaling.learn(values[:, None]).apply(values[:, None])
    return bool(np.mean(standard * standard * standard) > _LEAST_SKEWNESS)


def _small_value(ordered: Floats) -> float:
    """A power of ten near the low end of the positive values: 1 for counts."""
    positive = ordered[ordered > 0]
    return float(10.0 ** floor(log10(positive[len(positive) // 10])))


def _learn_category(codes: Floats, weights: Floats | None, reference: int | None) -> CategoryEncoding:
    """The reference, by default the largest group, comes first; blanks follow levels of the same size."""
    places = _places(codes)
    counts = np.bincount(places)
    sizes = counts if weights is None else np.bincount(places, weights)
    present = np.flatnonzero(counts)
    groups = present + BLANK
    order = np.lexsort((groups == BLANK, -sizes[present], groups != reference))
    kept = present[order]
    totals = () if weights is None else tuple(sizes[kept].tolist())
    return CategoryEncoding(tuple(groups[order].tolist()), tuple(counts[kept].tolist()), totals)


def _places(codes: Floats) -> Indices:
    """0 for a blank, and for a level 1 more than its code."""
    return np.where(codes >= 0, codes - BLANK, 0).astype(np.intp)


def _learn_order(codes: Floats, weights: Floats | None, order: tuple[int, ...]) -> OrderEncoding:
    sizes = np.bincount(_places(codes), weights, minlength=max(order) + 2)[1:][list(order)]
    average = float(sizes @ np.arange(len(order)) / sizes.sum()) if sizes.any() else 0.0
    return OrderEncoding(order, average, int(np.isnan(codes).sum()))


def _with_target_means(
    features: Sequence[Feature],
    encodings: list[Encoding],
    with_means: list[int],
    rows: _Rows,
    y: Floats,
    seed: int,
) -> tuple[Encoder, Floats]:
    values = {index: np.unique(rows.source[:, index], return_inverse=True) for index in with_means}
    # The coarser column first, so that a region keeps its effect for a store that was never seen.
    with_means = sorted(with_means, key=lambda index: (len(values[index][0]), features[index].name))
    plain = [i for i, feature in enumerate(features) if i not in values or feature.type == "number"]
    others = Encoder([features[i] for i in plain], [encodings[i] for i in plain])
    X_others = others.encode(np.ascontiguousarray(rows.source[:, plain]))
    cross_fitted: dict[tuple[int, Encoding], Floats] = {}
    for target, truth in enumerate(y.T, start=1):
        means = target_means([values[i][1] for i in with_means], X_others, truth, rows.weights, seed)
        for place, index in enumerate(with_means):
            # A number whose values show no effects of their own is a measurement, and no code.
            if means.differ[place] or features[index].type == "category":
                encoding = _mean_encoding(values[index][0], means.by_level[place], means.overall)
                encoding = replace(encoding, target=target if y.shape[1] > 1 else None)
                cross_fitted[index, encoding] = means.by_row[place]
    encodings, extras = list(encodings), []
    for index, mean in cross_fitted:
        if isinstance(encodings[index], CategoryEncoding):
            encodings[index] = mean
        else:
            extras.append((index, mean))
    encoder = Encoder(features, encodings, extras)
    X = encoder.encode(rows.source)
    for part, by_row in cross_fitted.items():
        X[:, encoder.columns[part][0]] = by_row
    return encoder, X


def _mean_encoding(values: Floats, means: Floats, overall: float) -> MeanEncoding:
    """`values` are as `np.unique` gives them, with a blank last."""
    known = ~np.isnan(values)
    if_blank = overall if known.all() else float(means[-1])
    return MeanEncoding(tuple(values[known].tolist()), tuple(means[known].tolist()), if_blank, overall)


@kernel("void(f8[:, ::1], i8[::1], f8[::1], f8[::1])")
def _survey(source: Floats, blanks: Counts, lowest: Floats, highest: Floats) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            value = source[row, column]
            blanks[column] += isnan(value)
            lowest[column] = value if value < lowest[column] else lowest[column]
            highest[column] = value if value > highest[column] else highest[column]
