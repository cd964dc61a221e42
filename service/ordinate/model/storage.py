"""A model as one safetensors blob: its arrays, a JSON `manifest` as bytes, and a `checksum` of the rest.

Loading runs nothing from the blob and trusts nothing in it, since compiled code checks no bounds.
"""

from zlib import crc32

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from ordinate.algorithms import predictor_class
from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.intervals import Calibration
from ordinate.model.manifest import Manifest
from ordinate.model.model import Model
from ordinate.model.reference_bins import ReferenceBins
from ordinate.model.training_sample import TrainingSample


def dump(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    manifest = Manifest(
        card=model.card,
        features=model.features,
        encodings=model.encoder.encodings,
        targets=model.target_columns,
    )
    return pack({**model.arrays(), "manifest": np.frombuffer(manifest.model_dump_json().encode(), np.uint8)})


def pack(arrays: Arrays) -> bytes:
    """These arrays and their checksum."""
    # safetensors copies from an array's address, whatever its strides.
    dense = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(dense | {"checksum": np.array([_checksum(dense)], np.uint32)})


def load(blob: bytes, *, evidence: bool = True) -> Model:
    """Raises `InvalidModel` or `NewerFormat`. Without `evidence`, it cannot be drawn, gated or dumped."""
    arrays = _unpack(blob)
    manifest = Manifest.parse(stored_array(arrays, "manifest", np.uint8, (None,)).tobytes())
    if stored_array(arrays, "checksum", np.uint32, (1,))[0] != _checksum(arrays):
        raise InvalidModel("its checksum does not match, so it was damaged")
    encoder = Encoder(manifest.features, manifest.encodings)
    sizes = feature_count, target_count = len(manifest.features), len(manifest.targets)
    importances = stored_array(arrays, "importances", np.float64, (feature_count,))
    if importances.min() < 0 or importances.max() > 1:
        raise InvalidModel("its importances are not shares")
    predictor = predictor_class(manifest.card.algorithm)
    calibration = _part(arrays, "calibration")
    return Model(
        card=manifest.card,
        target_columns=manifest.targets,
        encoder=encoder,
        predictor=predictor.from_arrays(_part(arrays, "predictor"), len(encoder.terms), target_count),
        baseline=ReferenceBins.from_arrays(_part(arrays, "baseline"), *sizes),
        calibration=Calibration.from_arrays(calibration, *sizes) if calibration else None,
        importances=importances,
        evidence=TrainingSample.from_arrays(_part(arrays, "evidence"), *sizes) if evidence else None,
    )


def _unpack(blob: bytes) -> Arrays:
    try:
        return safetensors.numpy.load(blob)
    # The last two come from types and shapes that safetensors allows and numpy does not.
    except (SafetensorError, KeyError, ValueError) as error:
        raise InvalidModel("it is not a safetensors file of plain arrays") from error


def _part(arrays: Arrays, part: str) -> Arrays:
    prefix = f"{part}/"
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _checksum(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays.keys() - {"checksum"}):
        checksum = crc32(arrays[name].reshape(-1).view(np.uint8).data, crc32(name.encode(), checksum))
    return checksum
