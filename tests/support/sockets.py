"""HTTP written by hand, for what a client library would refuse to send."""

import json
import socket

import httpx


def request(method, path, body=b"", **headers):
    headers = {"host": "localhost", "content_length": len(body)} | headers
    lines = [f"{name.replace('_', '-')}: {value}" for name, value in headers.items() if value is not None]
    return "\r\n".join([f"{method} {path} HTTP/1.1", *lines, "", ""]).encode() + body


def json_request(method, path, document, **headers):
    return request(method, path, json.dumps(document).encode(), **headers)


class RawConnection:
    def __init__(self, server, first=b""):
        self.socket = socket.create_connection(("127.0.0.1", server.port), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self.socket.makefile("rb")
        self.send(first)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def reply(self):
        """The next reply, or None once the server has closed the connection."""
        status_line = self._file.readline()
        if not status_line:
            return None
        lines = iter(lambda: self._file.readline().rstrip(), b"")
        headers = httpx.Headers([line.split(b": ", 1) for line in lines])
        body = self._file.read(int(headers.get("content-length", 0)))
        return httpx.Response(int(status_line.split()[1]), headers=headers, content=body)


def exchange(server, data):
    with RawConnection(server, data) as connection:
        return connection.reply()
