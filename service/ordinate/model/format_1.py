"""Reads model format 1 as the current one, with the same answers."""

from dataclasses import replace

import numpy as np

from ordinate.algorithms.base import Predictor
from ordinate.algorithms.output import OutputStage
from ordinate.algorithms.stored import array_group, grouped_arrays, stored_array
from ordinate.arrays import Arrays
from ordinate.model.drift_periods import Periods
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.intervals.conformal import EVERY_ROW
from ordinate.model.intervals.limits import PredictionIntervals
from ordinate.model.model import Model
from ordinate.model.training_sample import TrainingSample


def upgrade(arrays: Arrays, encoder: Encoder, predictor: Predictor, target_count: int) -> Arrays:
    """Format 1 had no weights or bounds, warned of every blank, and used exact intervals where it could."""
    output = OutputStage.identity(target_count)
    sample_rows = stored_array(arrays, "evidence/sample_rows", np.int64, (None,))
    added = {
        "evidence": {"relative_weights": np.ones(len(sample_rows))},
        "output": output.arrays(),
        "baseline": {"nullable": np.zeros(len(encoder.features), np.uint8)},
        "intervals": PredictionIntervals.exact(encoder.features, output).arrays(),
    }
    calibration = array_group(arrays, "calibration")
    if calibration and predictor.exact_interval(np.zeros((1, len(encoder.terms))), 0.5) is None:
        # One half-width served both sides, and every range of the predictions.
        half_widths = stored_array(calibration, "scores", np.float64, (None, target_count))
        added["intervals/usual"] = {
            **calibration,
            "distances": np.stack([half_widths, half_widths], axis=2)[..., None],
            "centres": np.zeros((target_count, 1)),
            "column": np.array([EVERY_ROW]),
            "known": np.empty((0, 2)),
        }
    return {**arrays, **grouped_arrays(added)}


def with_periods(model: Model, sample: Arrays) -> Model:
    """Format 1 kept no counts by period, so they are taken from its sample of rows, along its first date."""
    dates = [index for index, feature in enumerate(model.features) if feature.type == "datetime"]
    if not dates:
        return model
    source = TrainingSample.from_arrays(sample, len(model.features), len(model.targets)).sample_source
    times = source[:, dates[0]]
    periods = Periods.learn(source, model.predict_unchecked(source), times, model.reference_bins)
    return replace(model, time_column=model.features[dates[0]].name, periods=periods)
