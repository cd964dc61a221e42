"""Completes a fit with what serving and monitoring need."""

from collections.abc import Sequence

import numpy as np

from ordinate.algorithms.base import Predictor
from ordinate.arrays import Floats
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.features import Feature
from ordinate.model.importances import measure_importances
from ordinate.model.intervals import Calibration
from ordinate.model.model import Model
from ordinate.model.reference_bins import ReferenceBins
from ordinate.model.training_sample import TrainingSample
from ordinate.schemas.versions import Card
from ordinate.tables.columns import Column


def assemble(
    *,
    card: Card,
    features: Sequence[Feature],
    target_columns: Sequence[Column],
    encoder: Encoder,
    predictor: Predictor,
    source: Floats,
    y: Floats,
    out_of_fold: Floats | None,
    fitted: Floats,
    seed: int,
) -> Model:
    """`y`, `fitted` and `out_of_fold` are `(rows, targets)`; the last is NaN in rows never held out."""
    held_out = np.full(y.shape, np.nan)
    if out_of_fold is not None:
        np.copyto(held_out, out_of_fold, where=np.isfinite(out_of_fold))
    return Model(
        card=card,
        target_columns=list(target_columns),
        encoder=encoder,
        predictor=predictor,
        baseline=ReferenceBins.learn(features, source, y, np.ascontiguousarray(fitted), held_out),
        calibration=Calibration.learn(y, held_out, source, seed),
        importances=measure_importances(encoder, predictor, source, seed),
        evidence=TrainingSample.gather(source, y, held_out, seed),
    )
