"""What a model learned."""

from ordinate.model.model import Model
from ordinate.schemas.summaries import Importance, Summary


def summarise(model: Model) -> Summary:
    return model.predictor.summary(model.encoder.terms, model.targets, rank_importances(model))


def rank_importances(model: Model) -> list[Importance]:
    """Every feature, the most important first."""
    pairs = zip(model.features, model.importances.tolist(), strict=True)
    ranked = sorted(pairs, key=lambda pair: -pair[1])
    return [Importance(feature=feature.name, importance=share) for feature, share in ranked]
