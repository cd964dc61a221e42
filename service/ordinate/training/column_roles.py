"""The checks on a request that need no fit, so that a bad one is refused before it is queued."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from ordinate.errors import InvalidInput, TooLarge
from ordinate.formatting import quote, quote_all
from ordinate.schemas.common import as_list
from ordinate.schemas.tables import ColumnProfile
from ordinate.schemas.training import TrainSpec, Transform
from ordinate.settings import Limits
from ordinate.tables.columns import Column, find_column
from ordinate.training.terms import check_terms

FEWEST_ROWS = 3


@dataclass(frozen=True)
class Roles:
    """The columns that a request names, as the table spells them. `features` is empty unless given.

    `weight` has one name or none. A bound that the request lifts is infinite.
    """

    targets: list[str]
    features: list[str]
    excluded: list[str]
    order_by: list[str]
    group_by: list[str]
    weight: list[str]
    transforms: dict[str, Transform]
    minimum: dict[str, float]
    maximum: dict[str, float]


def check_request(
    spec: TrainSpec, columns: Sequence[ColumnProfile], row_count: int, limits: Limits
) -> list[str]:
    """Refuse what cannot be trained; else give the targets' names as the table spells them."""
    roles = assign_roles(spec, columns, limits)
    for column in columns:
        if column.name in roles.targets:
            check_row_count(row_count - column.missing, [column.name])
    return roles.targets


def assign_roles(spec: TrainSpec, columns: Sequence[Column | ColumnProfile], limits: Limits) -> Roles:
    """Find the columns that `spec` names, and refuse a request that contradicts itself or the table."""
    names = [column.name for column in columns]

    def found(given: list[str] | None) -> list[str]:
        return list(dict.fromkeys(find_column(name, names) for name in given or ()))

    def bounds(given: dict[str, float | None] | None, lifted: float) -> dict[str, float]:
        return {find_column(k, names): lifted if v is None else v for k, v in (given or {}).items()}

    roles = Roles(
        targets=found(spec.target),
        features=found(spec.features),
        excluded=found(spec.exclude),
        order_by=found(spec.order_by),
        group_by=found(spec.group_by),
        weight=found(as_list(spec.weight)),
        transforms={find_column(name, names): kind for name, kind in (spec.transforms or {}).items()},
        minimum=bounds(spec.minimum, -inf),
        maximum=bounds(spec.maximum, inf),
    )
    _check_target_types(roles.targets, columns)
    check_terms(spec, columns)
    _check_weight(roles, columns)
    _check_bounds(roles)
    _check_apart(roles.features, "`features`", roles.targets, "`target`")
    _check_apart(roles.features, "`features`", roles.excluded, "`exclude`")
    if not set(names).difference(roles.targets, roles.excluded, roles.weight):
        detail = f"No column is left to predict {quote_all(roles.targets)} from. Send or keep another one."
        raise InvalidInput(detail, code="no_features")
    _check_candidate_count(spec, limits)
    return roles


def check_row_count(count: int, targets: Sequence[str]) -> None:
    if count < FEWEST_ROWS:
        needs = f"Training needs {FEWEST_ROWS} rows with a value for {quote_all(targets)}"
        raise InvalidInput(f"{needs}; the table has {count}.", code="too_few_rows")


def _check_target_types(targets: Sequence[str], columns: Sequence[Column | ColumnProfile]) -> None:
    for column in columns:
        if column.name in targets and column.type != "number":
            raise InvalidInput(
                f"The target {quote(column.name)} was read as a {column.type}, and a regression predicts "
                "numbers. Choose another column, or use `types` and `missing` to read this one as a number.",
                code="target_not_numeric",
            )


def _check_weight(roles: Roles, columns: Sequence[Column | ColumnProfile]) -> None:
    _check_apart(roles.weight, "`weight`", roles.targets, "`target`")
    _check_apart(roles.weight, "`weight`", roles.features, "`features`")
    for column in columns:
        if column.name in roles.weight and column.type != "number":
            detail = f"The weight {quote(column.name)} was read as a {column.type}, and must be a number."
            raise InvalidInput(detail, code="bad_weight", options=("weight", "types", "missing"))


def _check_bounds(roles: Roles) -> None:
    for name in roles.minimum | roles.maximum:
        if name not in roles.targets:
            raise InvalidInput(f"`minimum` and `maximum` are for targets, and {quote(name)} is not one.")
        if roles.minimum.get(name, -inf) >= roles.maximum.get(name, inf):
            raise InvalidInput(f"The `minimum` of {quote(name)} must be below its `maximum`.")


def _check_apart(first: Sequence[str], first_field: str, second: Sequence[str], second_field: str) -> None:
    if shared := sorted(set(first) & set(second)):
        raise InvalidInput(f"Both {first_field} and {second_field} name {quote_all(shared)}. Keep it in one.")


def _check_candidate_count(spec: TrainSpec, limits: Limits) -> None:
    count = spec.params.candidate_count() if spec.params else 1
    if count > limits.max_candidates:
        raise TooLarge(
            f"The lists in `params` make {count:,} combinations, and the limit is {limits.max_candidates:,} "
            "(ORDINATE_MAX_CANDIDATES). Give fewer values.",
            code="too_many_candidates",
        )
