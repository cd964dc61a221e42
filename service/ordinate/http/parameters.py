"""Path and query parameters that several routes take."""

from typing import Annotated

from fastapi import Depends, Path, Query

from ordinate.names import NAME_PATTERN, REF_PATTERN
from ordinate.registry.paging import PageRequest
from ordinate.schemas.common import MAX_VERSION

REF_HELP = "`sales` (the live version), `sales@3`, `sales@latest` or `sales@staging`."

Name = Annotated[str, Path(pattern=f"^{NAME_PATTERN}$", description="The model's name.", examples=["sales"])]
Alias = Annotated[str, Path(pattern=f"^{NAME_PATTERN}$", description="The alias.", examples=["live"])]
Ref = Annotated[str, Path(pattern=f"^{REF_PATTERN}$", description=REF_HELP, examples=["sales"])]
Number = Annotated[int, Path(ge=1, le=MAX_VERSION, description="The version's number.", examples=[1])]
DatasetId = Annotated[str, Path(pattern=r"^[\w-]{1,64}$", description="The dataset's id.")]


async def _page_request(
    limit: Annotated[int, Query(ge=1, le=1000, description="Most items in the page.")] = PageRequest.limit,
    cursor: Annotated[
        str | None, Query(pattern=r"^[\w-]{1,64}$", description="The last page's `next`.")
    ] = None,
) -> PageRequest:
    return PageRequest(limit, cursor)


Paging = Annotated[PageRequest, Depends(_page_request)]
