import os
import shutil
import ssl
import subprocess
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import PATIENCE_SECONDS
from tests.support.server import Server, run_command

PREFIX = "/ordinate"
ADMIN_KEY = 'a key; with "odd" signs'


# Not for the session: while Playwright runs, its event loop is in the way of other tests.
@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the content policy, or an alert."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], ignore_https_errors=True)
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.accept()))
    # Playwright starts to intercept choosers a moment after it is asked to, so a click could beat it.
    page.on("filechooser", lambda _: None)
    yield page
    context.close()
    assert not faults


class StrippingProxy(BaseHTTPRequestHandler):
    """Serves `server.upstream` over TLS, under PREFIX and nowhere else."""

    def relay(self):
        if not self.path.startswith(f"{PREFIX}/"):
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {**self.headers, "X-Forwarded-Proto": "https"}
        upstream = HTTPConnection("127.0.0.1", self.server.upstream.port)
        upstream.request(self.command, self.path.removeprefix(PREFIX), body, headers)
        reply = upstream.getresponse()
        self.send_response_only(reply.status)
        for header in reply.getheaders():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply.read())
        return upstream.close()

    do_GET = do_POST = relay


def tls_context(folder):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    return context


@pytest.fixture(scope="session")
def closed(tmp_path_factory):
    """A server with keys and a root path. `url` goes through its proxy, and `server` does not."""
    folder = tmp_path_factory.mktemp("console")
    database_url = f"sqlite:///{folder}/registry.db"
    keys = {"admin": ADMIN_KEY}
    for scope in ("read", "predict"):
        made = run_command("keys", "create", scope, "--scope", scope, database_url=database_url)
        assert made.returncode == 0, made.stderr
        keys[scope] = made.stdout.strip()
    with (
        Server(database_url, api_key=ADMIN_KEY, root_path=PREFIX) as server,
        ThreadingHTTPServer(("127.0.0.1", 0), StrippingProxy) as proxy,
    ):
        proxy.upstream = server
        proxy.socket = tls_context(folder).wrap_socket(proxy.socket, True, do_handshake_on_connect=False)
        Thread(target=proxy.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{proxy.server_port}{PREFIX}"
        yield SimpleNamespace(server=server, keys=keys, url=url, certificate=str(folder / "certificate.pem"))
        proxy.shutdown()
