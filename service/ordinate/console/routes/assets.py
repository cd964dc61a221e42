"""The style sheet, the script and the icon."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from ordinate.errors import NotFound

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parents[1] / "static"
_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
PATHS = [f"/console/static/{name}".replace(".", r"\.") for name in _TYPES]


@router.get("/console/static/{name}")
async def asset(name: str) -> FileResponse:
    if name not in _TYPES:
        raise NotFound("The console has no such file.")
    return FileResponse(_FOLDER / name, media_type=_TYPES[name], headers={"Cache-Control": "no-cache"})
