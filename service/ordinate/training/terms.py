"""The request's `transforms`, `order`, `reference` and `interactions`, matched to the table's features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ordinate.arrays import Floats
from ordinate.errors import InvalidInput
from ordinate.formatting import quote, quote_all
from ordinate.model.encoding.encodings import BLANK, GROUP_NAMES
from ordinate.model.encoding.learning import TermChoices
from ordinate.model.features import UNSEEN, Feature
from ordinate.schemas.tables import ColumnProfile, ColumnType
from ordinate.schemas.training import TrainSpec
from ordinate.tables.columns import Column, find_column, level_text, match_key

Value = TypeVar("Value")


class InvalidTerm(InvalidInput):
    code = "invalid_term"


@dataclass(frozen=True)
class Terms:
    """`features` also know the levels that only `order` names. An interaction is of feature numbers."""

    features: list[Feature]
    choices: TermChoices
    interactions: list[tuple[int, ...]]


def check_terms(spec: TrainSpec, columns: Sequence[Column | ColumnProfile]) -> None:
    """Refuse what is wrong whatever the rows hold."""
    types = {column.name: column.type for column in columns}
    names = list(types)
    transformed = {name: kind for name, kind in _by_column(spec.transforms, names).items() if kind != "none"}
    order, reference = _by_column(spec.order, names), _by_column(spec.reference, names)
    _check_type("transforms", list(transformed), types, "number")
    _check_type("order", list(order), types, "category")
    _check_type("reference", list(reference), types, "category")
    if both := [name for name in order if name in reference]:
        cause = f"{quote_all(both)} has an `order`, so it is one term and has no `reference`. Give only one."
        raise InvalidTerm(cause, options=("order", "reference"))
    _interactions(spec, names)


def resolve_terms(
    spec: TrainSpec,
    names: Sequence[str],
    features: Sequence[Feature],
    source: Floats,
    kept_references: Mapping[str, str],
) -> Terms:
    """`names` are all of the table's columns. `kept_references` hold where the request gives none."""
    features = list(features)
    numbers = {feature.name: number for number, feature in enumerate(features)}

    def by_feature(field: Mapping[str, Value] | None) -> dict[int, Value]:
        return {numbers[name]: value for name, value in _by_column(field, names).items() if name in numbers}

    order = {}
    for number, levels in by_feature(spec.order).items():
        features[number], order[number] = _ordered(features[number], levels)
    reference = _kept_references(kept_references, features, source)
    for number, level in by_feature(spec.reference).items():
        reference[number] = _asked_reference(features[number], source[:, number], level)
    interactions = _interactions(spec, names)
    if unused := [name for columns in interactions for name in columns if name not in numbers]:
        cause = f"`interactions` names {quote(unused[0])}, which is not a feature. Name it in `features`."
        raise InvalidTerm(cause, options=("interactions", "features"))
    return Terms(
        features,
        TermChoices(by_feature(spec.transforms), order, reference),
        [tuple(numbers[name] for name in columns) for columns in interactions],
    )


def _by_column(field: Mapping[str, Value] | None, names: Sequence[str]) -> dict[str, Value]:
    return {find_column(name, names): value for name, value in (field or {}).items()}


def _check_type(field: str, named: list[str], types: Mapping[str, ColumnType], needed: ColumnType) -> None:
    for name in named:
        if types[name] != needed:
            raise InvalidTerm(
                f"`{field}` is for a {needed}, and {quote(name)} was read as a {types[name]}. "
                f"Leave it out, or use `types` to read it as a {needed}.",
                options=(field, "types"),
            )


def _interactions(spec: TrainSpec, names: Sequence[str]) -> list[list[str]]:
    interactions = []
    for given in spec.interactions or ():
        parts = given.split(":") if isinstance(given, str) else given
        columns = [find_column(part, names) for part in parts]
        if len(set(columns)) < len(columns) or len(columns) not in (2, 3):
            cause = (
                f"An interaction joins two or three different columns, as in a:b, not {quote_all(columns)}."
            )
            raise InvalidTerm(cause, options=("interactions",))
        interactions.append(columns)
    return interactions


def _ordered(feature: Feature, given: Sequence[str]) -> tuple[Feature, tuple[int, ...]]:
    """The feature with every level of the order, and their codes from low to high."""
    levels = [level_text(level) or "" for level in given]
    absent = [level for level in levels if feature.code(level) == UNSEEN]
    feature = replace(feature, levels=(*feature.levels, *dict.fromkeys(absent)))
    codes = tuple(int(feature.code(level)) for level in levels)
    if len(set(codes)) < len(codes):
        cause = f"The `order` of {quote(feature.name)} names a level twice: {quote_all(levels)}."
        raise InvalidTerm(cause, options=("order",))
    if left := sorted(set(range(len(feature.levels))).difference(codes)):
        unplaced = quote_all([feature.levels[code] for code in left])
        cause = f"The `order` of {quote(feature.name)} lacks {unplaced}. List every level, from low to high."
        raise InvalidTerm(cause, options=("order",))
    return feature, codes


def _group(feature: Feature, codes: Floats, level: str) -> int | None:
    """The code of a level that these rows have, or `BLANK`."""
    code = feature.code(level_text(level) or "")
    if code != UNSEEN:
        return int(code)
    return BLANK if level == GROUP_NAMES[BLANK] and np.isnan(codes).any() else None


def _asked_reference(feature: Feature, codes: Floats, level: str) -> int:
    if (group := _group(feature, codes, level)) is None:
        raise InvalidTerm(
            f"{quote(feature.name)} has no level {quote(level)} to be its `reference`. "
            f"It has {quote_all(feature.levels)}.",
            options=("reference",),
        )
    return group


def _kept_references(kept: Mapping[str, str], features: Sequence[Feature], source: Floats) -> dict[int, int]:
    """Those whose column and level the table still has."""
    levels = {match_key(name): level for name, level in kept.items()}
    groups = {
        number: _group(feature, source[:, number], levels[match_key(feature.name)])
        for number, feature in enumerate(features)
        if match_key(feature.name) in levels
    }
    return {number: group for number, group in groups.items() if group is not None}
