"""What a model learned."""

from ordinate.model.model import Model
from ordinate.schemas.summaries import Importance, LinearSummary, Summary


def summarise(model: Model) -> Summary:
    summary = model.predictor.summary(model.encoder.terms, model.targets, rank_importances(model))
    if isinstance(summary, LinearSummary):
        for equation, transform in zip(summary.targets, model.output.transforms, strict=True):
            equation.transform = transform
    return summary


def rank_importances(model: Model) -> list[Importance]:
    """Every feature, the most important first."""
    pairs = zip(model.features, model.importances.tolist(), strict=True)
    ranked = sorted(pairs, key=lambda pair: -pair[1])
    return [Importance(feature=feature.name, importance=share) for feature, share in ranked]
