"""Predicting for one row that is typed in, and for a file."""

from collections import Counter
from contextlib import suppress
from math import isfinite

from fastapi import APIRouter, Response

from ordinate.console import curl, wording
from ordinate.console.forms import read_form, read_options, read_upload
from ordinate.console.pages import page
from ordinate.console.routes.versions import PREFIX, ThisVersion, ref_of
from ordinate.formatting import counted
from ordinate.http.call import RawResponse, ThisCall
from ordinate.http.fields import validated
from ordinate.http.rendering import as_csv
from ordinate.operations import predictions, reports
from ordinate.schemas.predictions import PredictRequest
from ordinate.serving.predict import Outcome
from ordinate.tables.source import ParsedJson

router = APIRouter(prefix=PREFIX)

_FILE_INTERVAL = 0.9


@router.get("/predict")
async def show_prediction_forms(version: ThisVersion, call: ThisCall) -> Response:
    ref = ref_of(version)
    served, schema = await predictions.find(call, ref), await reports.schema(call, ref)
    return await page(
        call,
        "predict",
        version=version,
        features=served.model.features,
        typical=schema.example["rows"][0],
        has_intervals=served.model.has_intervals,
    )


@router.post("/predict")
async def predict_row(version: ThisVersion, call: ThisCall) -> Response:
    served, form = await predictions.find(call, ref_of(version)), await read_form(call)
    row = {
        feature.name: _cell(form.get(f"cell.{position}"), is_number=feature.type == "number")
        for position, feature in enumerate(version.features)
    }
    query = {"explain": "true"} | ({"interval": form["interval"]} if "interval" in form else {})
    request = validated(PredictRequest, query)
    outcome = await predictions.predict(call, served, ParsedJson(None, [row]), request, lambda done: done)
    command = curl.with_json(call, f"/models/{ref_of(version)}/predict", {"rows": [row]}, **query)
    return await page(
        call, "prediction", version=version, row=row, outcome=outcome, level=request.interval, command=command
    )


@router.post("/predict-file")
async def predict_file(version: ThisVersion, call: ThisCall) -> Response:
    served = await predictions.find(call, ref_of(version))
    table, form = await read_upload(call)
    keep = dict.fromkeys([*form.getlist("keep"), *(feature.name for feature in version.features)])
    asked = {"keep": list(keep), "interval": _FILE_INTERVAL if served.model.has_intervals else None}
    request = validated(PredictRequest, read_options(form).model_dump(exclude_unset=True) | asked)
    return (await predictions.predict(call, served, table, request, _download, as_table=True)).as_response()


def _cell(text: str | None, *, is_number: bool) -> float | str | None:
    """What is not a number stays text, for the table reader to read or refuse."""
    with suppress(ValueError):
        if text and is_number and isfinite(float(text)):
            return float(text)
    return text


def _download(outcome: Outcome) -> RawResponse:
    answer, version = as_csv(outcome), outcome.served.version
    name = f"{version.model}-{version.number}-predictions.csv"
    answer.headers.append((b"content-disposition", f'attachment; filename="{name}"'.encode()))
    answer.headers.append((b"ordinate-notice", _notice(outcome, name).encode()))
    return answer


def _notice(outcome: Outcome, name: str) -> str:
    """What the script shows beside a download. It goes in a header, so it names no column."""
    counts = Counter[str]()
    for warning in outcome.warnings:
        counts[warning.code] += warning.count
    cautions = (f" {counted(n, 'case')} of {wording.warning(code)}." for code, n in counts.items())
    return f"Saved {counted(len(outcome.predictions), 'prediction')} as {name}.{''.join(cautions)}"
