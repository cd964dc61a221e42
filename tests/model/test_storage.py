"""The stored form gives the same model back, and no damage to it gets past `load` unnoticed."""

import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

from ordinate.algorithms.base import InvalidModel
from ordinate.errors import InvalidInput
from ordinate.model.storage import dump, load, pack
from ordinate.model.summary import summarise
from ordinate.monitoring.drift_report import measure_drift
from ordinate.serving.request_schema import request_schema
from tests.support.calls import refused
from tests.support.fitted import EVERY_ALGORITHM, algorithm_of, fit, shops, source_of

ODD_JSON = [
    None,
    True,
    -3,
    0,
    2,
    10**30,
    -1e308,
    0.5,
    float("nan"),
    "",
    "size",
    "category",
    "\ud800",
    [],
    {},
    [1],
]


@pytest.fixture(scope="module", params=EVERY_ALGORITHM, ids=algorithm_of)
def model(request):
    return fit(shops(), ["y", "z"], **request.param)


@pytest.fixture(scope="module")
def source(model):
    return source_of(model, shops(6, seed=1) | {"region": ["east", None, "west"] * 2})


def with_manifest(model, change):
    arrays = safetensors.numpy.load(dump(model))
    manifest = json.loads(arrays["manifest"].tobytes())
    change(manifest)
    return pack(arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})


def survives(blob, source):
    """Whether it loads. If it does, every use of it gives an answer or a refusal, and never a crash."""
    try:
        model = load(blob)
    except InvalidInput:
        return False
    with suppress(InvalidInput), np.errstate(all="ignore"):
        summarise(model), request_schema(model), dump(model), model.nbytes
        counts, predictions = model.reference_bins.new_counts(), model.predict(source)
        model.screen(source, predictions, counts), measure_drift(model, counts)
        model.predict_unseen(source), model.contributions(source), model.interval(source, predictions, 0.999)
    return True


def test_a_stored_model_answers_as_the_fitted_one_did(model, source):
    loaded, predictions = load(dump(model), training_sample=False), model.predict(source)
    assert_array_equal(loaded.predict(source), predictions)
    assert_array_equal(loaded.interval(source, predictions, 0.9), model.interval(source, predictions, 0.9))
    assert_array_equal(loaded.contributions(source).contributions, model.contributions(source).contributions)
    assert (loaded.card, loaded.features, summarise(loaded)) == (model.card, model.features, summarise(model))


def test_the_same_training_gives_the_same_bytes(model):
    (fields,) = [fields for fields in EVERY_ALGORITHM if fields["algorithm"] == model.card.algorithm]
    assert dump(fit(shops(), ["y", "z"], **fields)) == dump(model) == dump(load(dump(model)))


def test_a_newer_format_is_refused_as_such(api, name, model):
    blob = with_manifest(model, lambda manifest: manifest.update(format=3, card="changed"))
    problem = refused(api.post(f"/models/{name}/import", content=blob), 422, "newer_model_format")
    assert "Upgrade" in problem["detail"]


@pytest.mark.parametrize(
    "blob", [b"", b"x,y\n1,2\n", b"\xff" * 64, safetensors.numpy.save({"a": np.ones(3)})]
)
def test_another_kind_of_file_is_refused(blob):
    with pytest.raises(InvalidModel):
        load(blob)


def test_any_damaged_or_missing_byte_is_noticed(model):
    blob, random = dump(model), np.random.default_rng(0)
    for place in random.integers(0, len(blob), 100):
        for damaged in (blob[:place], blob[:place] + bytes([blob[place] ^ 4]) + blob[place + 1 :]):
            with pytest.raises(InvalidInput):
                load(damaged)


def test_every_array_has_its_type_and_shape_checked(model, source):
    arrays = safetensors.numpy.load(dump(model))
    for name in arrays.keys() - {"checksum"}:
        array = arrays[name]
        for wrong in (np.zeros_like(array, np.int16), array[None], np.concatenate([array, array], axis=-1)):
            assert not (wrong.size and survives(pack(arrays | {name: wrong}), source)), name
        survives(pack({other: arrays[other] for other in arrays.keys() - {name}}), source)


def test_no_value_in_an_array_causes_a_crash(model, source):
    arrays, random = safetensors.numpy.load(dump(model)), np.random.default_rng(0)
    outcomes = set()
    for name in sorted(name for name, array in arrays.items() if array.size):
        floats = arrays[name].dtype.kind == "f"
        for value in [np.nan, np.inf, 1e308, -1e308, 0.0, -1.0] if floats else [-1, 0, 1, 200, 2**62]:
            changed = arrays[name].copy()
            changed.flat[random.integers(changed.size)] = np.array(value).astype(changed.dtype)
            outcomes.add(survives(pack(arrays | {name: changed}), source))
    assert outcomes == {True, False}


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_no_field_of_the_manifest_causes_a_crash(model, source):
    random = np.random.default_rng(0)

    def change(manifest):
        everywhere = list(places(manifest))
        node, key = everywhere[random.integers(len(everywhere))]
        if random.random() < 0.2:
            del node[key]
        else:
            node[key] = ODD_JSON[random.integers(len(ODD_JSON))]

    assert {survives(with_manifest(model, change), source) for _ in range(300)} == {True, False}


def test_serving_a_model_imports_no_heavy_library():
    modules = "model.storage", "plots", "monitoring.drift_report", "serving.request_schema"
    script = f"import sys, {', '.join(f'ordinate.{module}' for module in modules)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "matplotlib", "polars", "scipy.stats"} & set(loaded.split())
