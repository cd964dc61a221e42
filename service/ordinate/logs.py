"""One line per event, as text or JSON.

An exception's message may quote a cell or a password, so only its type and its frames are written.
"""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_logger = logging.getLogger("ordinate")


def log(event: str, *, level: int = logging.INFO, error: BaseException | None = None, **fields: Any) -> None:
    _logger.log(level, event, exc_info=error, extra={"fields": fields})


def describe_error(error: BaseException) -> dict[str, str]:
    frames = traceback.extract_tb(error.__traceback__)[-8:]
    return {
        "error": type(error).__name__,
        "at": " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames),
    }


def configure_logs(log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_LineFormatter(as_json=log_format == "json"))
    logging.captureWarnings(True)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _logger.setLevel(logging.INFO)
    # DBOS adds a handler of its own unless it finds one.
    queue_logger = logging.getLogger("dbos")
    queue_logger.handlers = [handler]
    queue_logger.propagate = False


class _LineFormatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, event = record.levelname.lower(), record.getMessage().partition("\n")[0]
        fields = {"request_id": request_id.get(), **getattr(record, "fields", {})}
        if record.exc_info and record.exc_info[1]:
            fields |= describe_error(record.exc_info[1])
        fields = {name: value for name, value in fields.items() if value is not None}
        if self._as_json:
            return json.dumps({"time": time, "level": level, "event": event, **fields})
        return " ".join([time, level, event, *(f"{name}={json.dumps(v)}" for name, v in fields.items())])
