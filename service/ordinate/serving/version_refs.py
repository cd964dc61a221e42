"""From `sales`, `sales@3`, `sales@latest` or `sales@staging` to a version."""

import re
from collections.abc import Mapping

from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.names import LATEST, LIVE, REF_PATTERN
from ordinate.registry.changes import ModelEntry, VersionEntry
from ordinate.registry.errors import AliasNotFound, ModelNotFound, VersionNotFound, VersionNotReady

_REF = re.compile(REF_PATTERN)


class BadRef(InvalidInput):
    code = "bad_ref"

    def __init__(self, ref: str) -> None:
        super().__init__(
            f"{quote(ref)} does not name a model. Write sales, sales@3, sales@latest or sales@staging."
        )


def resolve(models: Mapping[str, ModelEntry], ref: str) -> VersionEntry:
    """The version that `ref` names, which must be ready."""
    if not _REF.fullmatch(ref):
        raise BadRef(ref)
    name, _, selector = ref.partition("@")
    if name not in models:
        raise ModelNotFound(name)
    number = _number(name, models[name], selector or LIVE)
    version = models[name].versions.get(number)
    if version is None:
        raise VersionNotFound(name, number)
    if version.status != "ready":
        raise VersionNotReady(name, number, version.status)
    return version


def _number(name: str, model: ModelEntry, selector: str) -> int:
    if selector.isdigit():
        return int(selector)
    if selector == LATEST:
        ready = [version.number for version in model.versions.values() if version.status == "ready"]
        if not ready:
            raise VersionNotFound(name, LATEST)
        return max(ready)
    if selector not in model.aliases:
        raise AliasNotFound(name, selector)
    return model.aliases[selector]
