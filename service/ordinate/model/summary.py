"""What a model learned."""

import numpy as np

from ordinate.model.model import Model
from ordinate.schemas.summaries import Importance, LinearSummary, Summary, TreeSummary


def summarise(model: Model) -> Summary:
    """The predictor's own summary, with what only the output stage knows."""
    summary = model.predictor.summary(model.encoder.terms, model.targets, rank_importances(model))
    if isinstance(summary, LinearSummary):
        for place, equation in enumerate(summary.targets):
            equation.transform = model.output.transforms[place]
            equation.shift = float(model.output.shift[place])
    elif isinstance(summary, TreeSummary) and not model.output.is_identity:
        raw = np.array([node.value for node in summary.nodes]).reshape(len(summary.nodes), -1)
        for node, values in zip(summary.nodes, model.output.apply(raw).tolist(), strict=True):
            node.value = values if len(values) > 1 else values[0]
    return summary


def rank_importances(model: Model) -> list[Importance]:
    """Every feature, the most important first."""
    pairs = zip(model.features, model.importances.tolist(), strict=True)
    ranked = sorted(pairs, key=lambda pair: -pair[1])
    return [Importance(feature=feature.name, importance=share) for feature, share in ranked]
