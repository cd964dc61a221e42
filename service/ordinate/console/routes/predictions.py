"""Predicting for one row that is typed in, and for a file."""

from collections import Counter
from typing import Any

from fastapi import APIRouter, Response

from ordinate.console import curl, wording
from ordinate.console.forms import read_form, read_options, read_upload
from ordinate.console.pages import page
from ordinate.console.routes.versions import PREFIX, ThisVersion, ref_of
from ordinate.console.row_form import cell_controls, typed_row, values_as_read
from ordinate.errors import InvalidInput
from ordinate.formatting import counted
from ordinate.http.call import Call, RawResponse, ThisCall
from ordinate.http.fields import validated
from ordinate.http.rendering import as_csv
from ordinate.model.model import Model
from ordinate.operations import predictions, reports
from ordinate.schemas.predictions import PredictRequest
from ordinate.serving.predict import Outcome
from ordinate.tables.source import ParsedJson

router = APIRouter(prefix=PREFIX, include_in_schema=False)

_FILE_INTERVAL = 0.9
# With more features than this, the form starts with the ones that matter most.
_FEATURES_SHOWN = 12


@router.get("/predict")
async def show_prediction_form(version: ThisVersion, call: ThisCall) -> Response:
    model = (await predictions.find(call, ref_of(version))).model
    cells = cell_controls(model.features, await _typical_row(call, ref_of(version)))
    if len(cells) > _FEATURES_SHOWN:
        cells = [cells[position] for position in (-model.importances).argsort(kind="stable")]
    return await page(
        call,
        "predict",
        version=version,
        main_cells=cells[:_FEATURES_SHOWN],
        other_cells=cells[_FEATURES_SHOWN:],
        has_intervals=model.has_intervals,
    )


@router.post("/predict")
async def predict_row(version: ThisVersion, call: ThisCall) -> Response:
    ref = ref_of(version)
    loaded, form = await predictions.find(call, ref), await read_form(call)
    row = typed_row(form, loaded.model.features, await _typical_row(call, ref))
    query = {"explain": "true"} | ({"interval": form["interval"]} if "interval" in form else {})
    request = validated(PredictRequest, query)
    try:
        outcome = await predictions.predict(call, loaded, ParsedJson(None, [row]), request, lambda done: done)
    except InvalidInput as error:
        # The advice for a file speaks of rows and reading options, which this form does not have.
        causes = (f"{entry.column}: {entry.message}" for entry in error.errors if entry.column)
        raise InvalidInput("\n".join(causes) or error.cause, code=error.code) from None
    return await page(
        call,
        "prediction",
        version=version,
        values=values_as_read(row, loaded.model.features, outcome.inputs.source[0]),
        units=[column.reading.unit for column in loaded.model.target_columns],
        outcome=outcome,
        level=request.interval,
        command=curl.with_json(call, f"/models/{ref}/predict", {"rows": [row]}, **query),
    )


@router.post("/predict-file")
async def predict_file(version: ThisVersion, call: ThisCall) -> Response:
    loaded, upload = await predictions.find(call, ref_of(version)), await read_upload(call)
    reading = read_options(upload.form).model_dump(exclude_unset=True)
    request = validated(PredictRequest, reading | file_options(loaded.model))
    table = upload.required_table()
    return (await predictions.predict(call, loaded, table, request, _download, as_table=True)).as_response()


def file_options(model: Model) -> dict[str, object]:
    """How a file is scored, here and by the command that the page offers."""
    options: dict[str, object] = {"keep": "*", "mark_warnings": "true"}
    return options | {"interval": _FILE_INTERVAL} if model.has_intervals else options


async def _typical_row(call: Call, ref: str) -> dict[str, Any]:
    row: dict[str, Any] = (await reports.schema(call, ref)).example["rows"][0]
    return row


def _download(outcome: Outcome) -> RawResponse:
    response, version = as_csv(outcome), outcome.served.version
    name = f"{version.model}-{version.number}-predictions.csv"
    response.headers.append((b"content-disposition", f'attachment; filename="{name}"'.encode()))
    response.headers.append((b"ordinate-notice", _notice(outcome, name).encode()))
    return response


def _notice(outcome: Outcome, name: str) -> str:
    """What the script shows beside a download. It goes in a header, so it names no column."""
    counts = Counter[str]()
    for warning in outcome.warnings:
        counts[warning.code] += warning.count
    sentences = [f"Saved {counted(len(outcome.predictions), 'prediction')} as {name}."]
    sentences += (f"{counted(count, 'case')} of {wording.warning(code)}." for code, count in counts.items())
    if counts:
        sentences.append("The column row_warnings marks those rows.")
    return " ".join(sentences)
