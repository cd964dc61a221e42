"""A model as one safetensors blob: its arrays, a JSON `manifest` as bytes, and a `checksum` of the rest.

Loading runs nothing from the blob and trusts nothing in it, since compiled code checks no bounds.
"""

from typing import Self
from zlib import crc32

import numpy as np
import orjson
import safetensors.numpy
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from ordinate.algorithms import predictor_class
from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.output import OutputStage
from ordinate.algorithms.stored import array_group, stored_array
from ordinate.arrays import Arrays
from ordinate.errors import InvalidInput
from ordinate.model.drift_periods import Periods
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.encoding.encodings import Encoding
from ordinate.model.features import Feature
from ordinate.model.format_1 import upgrade, with_periods
from ordinate.model.intervals.limits import PredictionIntervals
from ordinate.model.model import Model
from ordinate.model.reference_bins import ReferenceBins
from ordinate.model.training_sample import TrainingSample
from ordinate.schemas.params import ALGORITHMS
from ordinate.schemas.versions import ModelCard
from ordinate.tables.columns import Column

# Raise it whenever an older release would misread a new file, and keep reading every earlier one.
FORMAT = 2
_MAX_ROWS = 2**31 - 1


class NewerFormat(InvalidInput):
    code = "newer_model_format"

    def __init__(self, found: int) -> None:
        super().__init__(
            f"This model is stored in format {found}, and this release reads up to format {FORMAT}. "
            "Upgrade the server."
        )


class Manifest(BaseModel):
    """Everything in a model that is not an array. `encodings` has one entry per feature."""

    format: int = FORMAT
    card: ModelCard
    features: list[Feature]
    encodings: list[Encoding]
    extra_encodings: list[tuple[int, Encoding]] = []
    targets: list[Column]
    time_column: str | None = None

    @classmethod
    def parse(cls, text: bytes) -> Self:
        """Raises `NewerFormat` or `InvalidModel`."""
        try:
            # Unlike pydantic, orjson refuses NaN and infinity, and keeps integers within 64 bits.
            fields = orjson.loads(text)
            _check_format(fields.get("format") if isinstance(fields, dict) else None)
            manifest = cls.model_validate_json(orjson.dumps(fields), strict=True)
        except (orjson.JSONDecodeError, orjson.JSONEncodeError) as error:
            raise InvalidModel("its manifest is not JSON") from error
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise InvalidModel(f"the field {place[:200]!r} of its manifest is not valid") from error
        manifest._check_columns()
        manifest._check_card()
        return manifest

    def _check_columns(self) -> None:
        names = [feature.name for feature in self.features] + [target.name for target in self.targets]
        if not self.features or not self.targets or len(set(names)) < len(names):
            raise InvalidModel("it needs features and targets, each with a name of its own")
        if any(target.type != "number" for target in self.targets):
            raise InvalidModel("a target is not a number")

    def _check_card(self) -> None:
        card, targets = self.card, [target.name for target in self.targets]
        if card.algorithm not in ALGORITHMS:
            raise InvalidModel(f"its algorithm is none of {', '.join(ALGORITHMS)}")
        features = [(feature.name, feature.type) for feature in self.features]
        if [(info.name, info.type) for info in card.features] != features or card.targets != targets:
            raise InvalidModel("its card does not match its columns")
        if card.metrics is None or not 0 < (card.row_count or 0) <= _MAX_ROWS:
            raise InvalidModel("its card lacks the scores or the row count")
        for scores in (card.metrics.training, card.metrics.validation):
            if scores is not None and set(scores) != set(targets):
                raise InvalidModel("its scores do not match its targets")


def _check_format(number: object) -> None:
    if type(number) is not int or number < 1:
        raise InvalidModel("it has no format number")
    if number > FORMAT:
        raise NewerFormat(number)


def dump(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    manifest = Manifest(
        card=model.card,
        features=model.features,
        encodings=model.encoder.encodings,
        extra_encodings=model.encoder.extra_encodings,
        targets=model.target_columns,
        time_column=model.time_column,
    )
    return pack({**model.arrays(), "manifest": np.frombuffer(manifest.model_dump_json().encode(), np.uint8)})


def pack(arrays: Arrays) -> bytes:
    """These arrays and their checksum."""
    # safetensors copies from an array's address, whatever its strides.
    dense = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(dense | {"checksum": np.array([_checksum(dense)], np.uint32)})


def load(blob: bytes, *, training_sample: bool = True) -> Model:
    """Raises `InvalidModel` or `NewerFormat`. With no `training_sample`, it can only serve."""
    arrays = _unpack(blob)
    manifest = Manifest.parse(stored_array(arrays, "manifest", np.uint8, (None,)).tobytes())
    if stored_array(arrays, "checksum", np.uint32, (1,))[0] != _checksum(arrays):
        raise InvalidModel("its checksum does not match, so it was damaged")
    encoder = Encoder(manifest.features, manifest.encodings, manifest.extra_encodings)
    sizes = feature_count, target_count = len(manifest.features), len(manifest.targets)
    importances = stored_array(arrays, "importances", np.float64, (feature_count,))
    if importances.min() < 0 or importances.max() > 1:
        raise InvalidModel("its importances are not shares")
    predictor = predictor_class(manifest.card.algorithm).from_arrays(
        array_group(arrays, "predictor"), len(encoder.terms), target_count
    )
    if manifest.format == 1:
        arrays = upgrade(arrays, encoder, predictor, target_count)
    # The training sample is stored as `evidence`, and the reference bins as `baseline`.
    sample, periods = array_group(arrays, "evidence"), array_group(arrays, "periods")
    model = Model(
        card=manifest.card,
        target_columns=manifest.targets,
        encoder=encoder,
        predictor=predictor,
        output=OutputStage.from_arrays(array_group(arrays, "output"), target_count),
        reference_bins=ReferenceBins.from_arrays(array_group(arrays, "baseline"), *sizes),
        intervals=PredictionIntervals.from_arrays(array_group(arrays, "intervals"), *sizes),
        importances=importances,
        training_sample=TrainingSample.from_arrays(sample, *sizes) if training_sample else None,
        time_column=manifest.time_column,
        periods=Periods.from_arrays(periods, feature_count + target_count) if periods else None,
    )
    return with_periods(model, sample) if manifest.format == 1 else model


def _unpack(blob: bytes) -> Arrays:
    try:
        return safetensors.numpy.load(blob)
    # The last two come from types and shapes that safetensors allows and numpy does not.
    except (SafetensorError, KeyError, ValueError) as error:
        raise InvalidModel("it is not a safetensors file of plain arrays") from error


def _checksum(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays.keys() - {"checksum"}):
        checksum = crc32(arrays[name].reshape(-1).view(np.uint8).data, crc32(name.encode(), checksum))
    return checksum
