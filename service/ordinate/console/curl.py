"""The command that does what a page does. Users' text is quoted for a POSIX shell."""

from shlex import quote
from typing import Any
from urllib.parse import urlencode

import orjson

from ordinate.console.pages import origin
from ordinate.http.call import Call


def command(call: Call, path: str, *options: str, **query: object) -> str:
    """`options` are already quoted. The key is named by its variable and never shown."""
    url = origin(call) + call.url(path) + (f"?{urlencode(query, doseq=True)}" if query else "")
    key = ['-H "Authorization: Bearer $ORDINATE_API_KEY"'] if call.caller.key_name else []
    return " \\\n  ".join([f"curl {quote(url)}", *key, *options])


def with_json(call: Call, path: str, body: Any, *options: str, **query: object) -> str:
    data = f"-d {quote(orjson.dumps(body).decode())}"
    return command(call, path, *options, "-H 'Content-Type: application/json'", data, **query)


def with_file(call: Call, path: str, *options: str, **query: object) -> str:
    return command(call, path, "--data-binary @rows.csv", *options, **query)
