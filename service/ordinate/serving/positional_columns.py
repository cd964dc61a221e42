"""What values that are sent without names mean: the columns of a bare matrix, by its width."""

from collections.abc import Sequence

from ordinate.errors import InvalidInput
from ordinate.formatting import quote_all
from ordinate.tables.columns import match_key


class Layouts(dict[int, list[str]]):
    """`earlier` has the features of the versions that callers of this ref may still have in mind.

    A width keeps the meaning that it had first. If that no longer suits the model, the width is refused.
    """

    def __init__(self, features: list[str], earlier: Sequence[list[str]] = ()) -> None:
        self._features = features
        self._first = {len(names): names for names in reversed([*earlier, features])}
        super().__init__({width: names for width, names in self._first.items() if self._suits(names)})

    def names(self, width: int) -> list[str]:
        if width in self:
            return self[width]
        takes = f"{len(self._features)}, in this order: {quote_all(self._features)}"
        if width not in self._first:
            raise InvalidInput(f"A row has {width} values, but the model takes {takes}.", code="wrong_width")
        raise InvalidInput(
            f"{width} values without names used to mean {quote_all(self._first[width])}, but the model now "
            f"takes {takes}. Send the names, or name the version by its number, as in sales@3.",
            code="changed_order",
        )

    def _suits(self, names: list[str]) -> bool:
        sent, needed = list(map(match_key, names)), list(map(match_key, self._features))
        # In another order, the same features could come from a caller of either version.
        return sent == needed or (len(sent) > len(needed) and set(needed) <= set(sent))
