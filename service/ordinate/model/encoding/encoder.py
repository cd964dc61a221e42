"""From the source matrix to the terms that an algorithm fits: the same in training and in serving."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from ordinate.algorithms.base import InvalidModel
from ordinate.arrays import Floats, Indices
from ordinate.formatting import quote
from ordinate.model.encoding.encodings import GROUP_NAMES, CategoryEncoding, Encoding, NumberEncoding
from ordinate.model.encoding.steps import run_steps, step_arrays
from ordinate.model.encoding.transforms import check_domain
from ordinate.model.features import Feature
from ordinate.schemas.common import Note


class Encoder:
    """`encodings` has one entry per feature; each of `extra_encodings` adds terms to the feature it numbers.

    Terms are ordered by feature name, so that the order of posted columns cannot change a fit.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        encodings: Sequence[Encoding],
        extra_encodings: Sequence[tuple[int, Encoding]] = (),
    ) -> None:
        """Raises `InvalidModel` if the encodings are not those of these features."""
        self.features, self.encodings = list(features), list(encodings)
        self.extra_encodings = list(extra_encodings)
        self._check()
        self._parts = sorted([*enumerate(encodings), *extra_encodings], key=lambda p: features[p[0]].name)
        steps = [list(encoding.steps(features[source], source)) for source, encoding in self._parts]
        self._term_counts = [len(part) for part in steps]
        self.terms = [step.term for part in steps for step in part]
        self._step_arrays = step_arrays([step for part in steps for step in part])

    @classmethod
    def union(cls, encoders: Sequence[Self]) -> tuple[Self, list[Indices]]:
        """One encoder with the terms of all these, and where each one's terms are among them."""
        first = encoders[0]
        parts = dict.fromkeys(part for encoder in encoders for part in encoder._parts)
        extras = [(source, encoding) for source, encoding in parts if encoding != first.encodings[source]]
        union = cls(first.features, first.encodings, extras)
        return union, [np.concatenate([union.columns[part] for part in each._parts]) for each in encoders]

    @cached_property
    def columns(self) -> dict[tuple[int, Encoding], Indices]:
        """By a feature's number and its encoding, the places of their terms."""
        places = np.split(np.arange(len(self.terms)), np.cumsum(self._term_counts[:-1], dtype=np.intp))
        return dict(zip(self._parts, places, strict=True))

    @property
    def notes(self) -> list[Note]:
        parts = sorted(self._parts, key=lambda part: part[0])
        notes = [note for source, encoding in parts for note in encoding.notes(self.features[source])]
        return list({(note.code, note.column): note for note in notes}.values())

    @property
    def reference_levels(self) -> dict[str, str]:
        """By name, the baseline level of each category that has a term for every level."""
        references = {}
        for source, encoding in sorted(self._parts, key=lambda part: part[0]):
            if isinstance(encoding, CategoryEncoding):
                feature, group = self.features[source], encoding.groups[0]
                references[feature.name] = GROUP_NAMES.get(group) or feature.levels[group]
        return references

    def encode(self, source: Floats) -> Floats:
        """`(rows, terms)`, finite wherever the source is finite or missing and passes `check_domain`."""
        if source.shape[1] != len(self.features):
            raise ValueError("the source matrix needs one column per feature")
        X = np.empty((len(source), len(self.terms)))
        run_steps(source, *self._step_arrays, X)
        return X

    def check_domain(self, source: Floats) -> None:
        """Raises `OutsideDomain` for a value that a transform which the user asked for cannot take."""
        for column, encoding in self.user_transforms:
            check_domain(self.features[column].name, encoding.transform, source[:, column])

    @cached_property
    def user_transforms(self) -> list[tuple[int, NumberEncoding]]:
        return [(i, e) for i, e in enumerate(self.encodings) if isinstance(e, NumberEncoding) and e.strict]

    def _check(self) -> None:
        count = len(self.features)
        if len(self.encodings) != count or not all(0 <= source < count for source, _ in self.extra_encodings):
            raise InvalidModel("its features do not match their encodings")
        for source, encoding in [*enumerate(self.encodings), *self.extra_encodings]:
            if not encoding.fits(self.features[source]):
                raise InvalidModel(f"{quote(self.features[source].name)} does not match its encoding")
