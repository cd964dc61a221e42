"""What models and aliases may be called."""

import re

NAME_PATTERN = "[A-Za-z][A-Za-z0-9_-]{0,62}"
REF_PATTERN = f"{NAME_PATTERN}(@({NAME_PATTERN}|[0-9]{{1,9}}))?"
LIVE = "live"
LATEST = "latest"

_EXTENSIONS = re.compile(r"(\.[A-Za-z]+)?(\.(gz|bz2|xz|zip))?$")


def is_name(text: str) -> bool:
    return re.fullmatch(NAME_PATTERN, text) is not None


def model_name_for(file_name: str) -> str | None:
    """`sales 2024.csv.gz` gives `sales-2024`. No part is dropped, or two files could share a model."""
    name = re.sub(r"[ .]+", "-", _EXTENSIONS.sub("", file_name, count=1))
    return name if is_name(name) else None
