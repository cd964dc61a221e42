"""Figures and codes in plain words. All of it is text, which the templates escape."""

import re
from collections.abc import Callable, Iterator, Mapping
from math import floor
from typing import Any

from ordinate import formatting
from ordinate.formatting import FIELD_NAME, counted, digits_to_tell_apart
from ordinate.schemas.metrics import Scores
from ordinate.schemas.params import PARAMS, Params

_NO_FIGURE = "\N{EN DASH}"
_ALGORITHMS = {
    "auto": "Automatic",
    "linear": "Linear regression",
    "svr": "Support vector regression",
    "tree": "Decision tree",
    "boosted": "Boosted trees",
    "blend": "Blend",
}
_WARNINGS = {
    "missing_value": "a blank, which was filled in",
    "unseen_category": "a value that training never saw",
    "out_of_range": "a value far outside the training range",
    "negative_prediction": "a negative prediction, though training had none",
}
# What the forms call the fields of a request, where that is not the field's own name.
_LABELS = {
    "target": "Column to predict",
    "features": "Columns to use",
    "exclude": "Leave out",
    "params": "Parameters",
    "weight": "Row weights",
    "covariance": "Standard errors",
    "reference": "Reference level",
    "order": "Order of levels",
    "minimum": "Lowest prediction",
    "maximum": "Highest prediction",
    "types": "Type",
    "decimal": "Decimal mark",
    "header": "First row",
    "date_format": "Date pattern",
    "timezone": "Time zone",
    "missing": "Cells that mean no value",
    "header_line": "Line of the names",
    "first_line": "First line of values",
    "last_line": "Last line of values",
    "id": "Column of ids",
}
# Words in backticks that are no field.
_VALUES = ("auto", "live", "latest", "admin", "read", "predict", "linear", "svr", "tree", "boosted", "blend")


def figure(value: float | None, digits: int = formatting.SIGNIFICANT_DIGITS) -> str:
    if value is None:
        return _NO_FIGURE
    return re.sub("^-", "\N{MINUS SIGN}", formatting.figure(value, digits))


def span(lower: float | None, upper: float | None) -> str:
    if lower is None or upper is None:
        return _NO_FIGURE
    digits = digits_to_tell_apart(lower, upper)
    return f"{figure(lower, digits)} to {figure(upper, digits)}"


def signed(value: float | None) -> str:
    return f"+{figure(value)}" if value and value > 0 else figure(value)


def percent(share: float | None) -> str:
    return _NO_FIGURE if share is None else formatting.percent(share)


def score(r2: float | None) -> str:
    return figure(r2) if r2 is None or r2 < -10 else f"{r2:.3f}".replace("-", "\N{MINUS SIGN}")


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else score(p)


def verdict(scores: Scores, target: str) -> str:
    if scores.r2 is None:
        return f"There is too little variation in {target} to say how much of it is explained."
    if scores.r2 < 0.01:
        return f"It predicts {target} no better than always guessing the average."
    # Rounded down, so that only a perfect fit reads as 100%.
    tenths = floor(scores.r2 * 1000 + 1e-6)
    share = tenths / 10 if tenths >= 990 else round(scores.r2 * 100)
    explains = "explains only" if scores.r2 < 0.3 else "explains"
    return f"It {explains} {share:g}% of the variation in {target}."


def errors(scores: Scores) -> str:
    share = "" if scores.mape is None or scores.mape > 1 else f", or {percent(scores.mape)}"
    return (
        f"On average a prediction is off by {figure(scores.mae)}{share}; "
        f"the worst was off by {figure(scores.max_error)}."
    )


def algorithm(names: str) -> str:
    """Of one algorithm, or of several with spaces between."""
    return " or ".join(_ALGORITHMS.get(name, name) for name in names.split())


def settings(params: Params | None, algorithm_name: str) -> str:
    """The parameters that are not at their defaults."""
    defaults = dict(PARAMS[algorithm_name]()) if algorithm_name in PARAMS else {}
    changed = {name: value for name, value in (params or {}).items() if value != defaults.get(name)}
    texts = (f"{name} {figure(value) if type(value) is float else value}" for name, value in changed.items())
    return ", ".join(texts) or "default settings"


def warning(code: str) -> str:
    return _WARNINGS.get(code, code)


def choice(value: str) -> str:
    return value.replace("_", " ")


def label(field: str) -> str:
    return _LABELS.get(field) or field.replace("_", " ").capitalize()


def with_labels(message: str) -> str:
    """A message of the service's, with a control's label in place of each field that it names."""

    def labelled(field: re.Match[str]) -> str:
        name, value = field[1], field[2][1:]
        if name in _VALUES:
            return f"{name}{field[2]}"
        return f"“{label(name)}: {value}”" if value else f"“{label(name)}”"

    return FIELD_NAME.sub(labelled, message).replace("`", "")


def field_value(value: Any) -> str:
    """A request's field, on one line."""
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {field_value(each)}" for name, each in value.items()) or "the defaults"
    if isinstance(value, list):
        return ", ".join(":".join(each) if isinstance(each, list) else field_value(each) for each in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value in (None, "") else str(value)


def by_size(parts: Mapping[str, float]) -> Iterator[tuple[str, float]]:
    yield from sorted(parts.items(), key=lambda part: -abs(part[1]))


def measured(by_target: Mapping[str, Scores] | None, target: str, measure: str) -> float | None:
    return getattr((by_target or {}).get(target), measure, None)


FILTERS: Mapping[str, Callable[..., object]] = {
    function.__name__: function
    for function in (
        *(figure, span, signed, percent, score, p_value, counted, digits_to_tell_apart, by_size, measured),
        *(verdict, errors, algorithm, settings, warning, choice, label, with_labels, field_value),
    )
}
