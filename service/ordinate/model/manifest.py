"""The JSON part of a stored model."""

from typing import Self

import orjson
from pydantic import BaseModel, ValidationError

from ordinate.algorithms.base import InvalidModel
from ordinate.errors import InvalidInput
from ordinate.model.encoding.encodings import CategoryEncoding, Encoding
from ordinate.model.features import Feature
from ordinate.schemas.params import PARAMS
from ordinate.schemas.versions import Card
from ordinate.tables.columns import Column

# Raise it whenever an older release would misread a new file, and keep reading every earlier one.
FORMAT = 1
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
    card: Card
    features: list[Feature]
    encodings: list[Encoding]
    targets: list[Column]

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
        if [feature.type for feature in self.features] != [encoding.type for encoding in self.encodings]:
            raise InvalidModel("its features do not match their encodings")
        for feature, encoding in zip(self.features, self.encodings, strict=True):
            if isinstance(encoding, CategoryEncoding):
                encoding.check(feature)

    def _check_card(self) -> None:
        card, targets = self.card, [target.name for target in self.targets]
        if card.algorithm not in PARAMS:
            raise InvalidModel(f"its algorithm is none of {', '.join(PARAMS)}")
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
