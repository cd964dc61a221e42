"""Figures and codes in plain words. All of it is text, which the templates escape."""

import re
from collections.abc import Callable, Mapping
from math import floor

from ordinate import formatting
from ordinate.formatting import counted
from ordinate.schemas.metrics import Scores
from ordinate.schemas.params import PARAMS, Params

_NO_FIGURE = "\N{EN DASH}"
_FIELD_NAME = re.compile(r"`([A-Za-z][\w=.-]*)`")
_ALGORITHMS = {
    "auto": "Automatic",
    "linear": "Linear regression",
    "svr": "Support vector regression",
    "tree": "Decision tree",
}
_WARNINGS = {
    "missing_value": "a blank, which was filled in",
    "unseen_category": "a value that training never saw",
    "out_of_range": "a value far outside the training range",
    "negative_prediction": "a negative prediction, though training had none",
}


def figure(value: float | None) -> str:
    if value is None:
        return _NO_FIGURE
    return re.sub("^-", "\N{MINUS SIGN}", formatting.figure(value))


def signed(value: float | None) -> str:
    return f"+{figure(value)}" if value and value > 0 else figure(value)


def percent(share: float | None) -> str:
    if share is None:
        return _NO_FIGURE
    return formatting.percent(share)


def score(r2: float | None) -> str:
    return figure(r2) if r2 is None or r2 < -10 else f"{r2:.3f}".replace("-", "\N{MINUS SIGN}")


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


def algorithm(name: str) -> str:
    return _ALGORITHMS.get(name, name)


def settings(params: Params | None, algorithm_name: str) -> str:
    """The parameters that are not at their defaults."""
    defaults = dict(PARAMS[algorithm_name]()) if algorithm_name in PARAMS else {}
    changed = {name: value for name, value in (params or {}).items() if value != defaults.get(name)}
    texts = (f"{name} {figure(value) if type(value) is float else value}" for name, value in changed.items())
    return ", ".join(texts) or "default settings"


def warning(code: str) -> str:
    return _WARNINGS.get(code, code)


def by_size(parts: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(parts.items(), key=lambda part: -abs(part[1]))


def measured(by_target: Mapping[str, Scores] | None, target: str, measure: str) -> float | None:
    return getattr((by_target or {}).get(target), measure, None)


def split_code(message: str) -> list[str]:
    """A message's prose and the field names in it, by turns."""
    return _FIELD_NAME.split(message)


FILTERS: Mapping[str, Callable[..., object]] = {
    function.__name__: function
    for function in (
        *(figure, signed, percent, score, counted, by_size, measured),
        *(verdict, errors, algorithm, settings, warning, split_code),
    )
}
