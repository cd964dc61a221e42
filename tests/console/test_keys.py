"""The console of a server that has keys, behind a TLS proxy with a path prefix."""

import csv
import re
import ssl
import subprocess
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from ordinate.cli.main import app
from tests.support.browser import (
    assert_plots_drawn,
    follow,
    press,
    run_copied,
    sees,
    sign_in,
    wait_for_traffic,
)
from tests.support.calls import SUNGLASSES, line, predict, succeeded, train
from tests.support.server import Server

pytestmark = pytest.mark.slow

PREFIX = "/ordinate"
ADMIN_KEY = 'a key; with "odd" signs'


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


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    """A server with keys and a root path. `url` goes through its proxy, and `server` does not."""
    folder = tmp_path_factory.mktemp("console")
    database_url = f"sqlite:///{folder}/registry.db"
    keys = {"admin": ADMIN_KEY}
    for scope in ("read", "predict"):
        command = f"keys create {scope} --scope {scope}"
        made = CliRunner().invoke(app, command, env={"ORDINATE_DATABASE_URL": database_url})
        assert made.exit_code == 0, made.output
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


def post_key(closed, key, back="/", **headers):
    return closed.server.client().post("/console/sign-in", data={"key": key, "back": back}, headers=headers)


def signed_in(closed, scope):
    client = closed.server.client()
    client.headers["Cookie"] = post_key(closed, closed.keys[scope]).headers["set-cookie"].partition("; ")[0]
    return client


def test_the_whole_journey_with_a_key_behind_a_proxy(page, closed, name):
    api, key = closed.server.api, closed.keys["admin"]
    assert page.goto(f"{closed.url}/").status == 401
    sign_in(page, "wrong")
    sees(page, "unknown or revoked")
    sign_in(page, key)

    page.set_input_files("[type=file]", SUNGLASSES)
    sees(page, "200 rows · 5 columns")
    expect(page.get_by_label("Column to predict")).to_have_value("sales")
    expect(page.get_by_label("Model name")).to_have_value("sunglasses")
    page.get_by_label("Model name").fill(name)
    press(page, "Train")
    expect(page.locator(".board .chosen")).to_have_count(1)
    assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
    r2 = succeeded(api.get(f"/models/{name}/metrics"))["validation"]["sales"]["r2"]
    sees(page, f"It explains {r2:.0%} of the variation in sales.")
    sees(page, "The levels of region are compared with")
    assert_plots_drawn(page, 6)

    follow(page, "Drift")
    sees(page, "No predictions in this period.")
    follow(page, "Predict")
    row = {"age": 30, "population": 40000, "sunshine": 2000}
    for column, value in row.items():
        page.get_by_label(column, exact=True).fill(str(value))
    page.get_by_label("region").select_option("south")
    press(page, "Predict")
    expected = predict(api, name, [row | {"region": "south"}], interval=0.9, explain=True)
    expect(page.locator(".answer")).to_have_text(f"{expected['predictions'][0]:,.0f}")
    sees(page, f"Between {expected['lower'][0]:,.0f} and {expected['upper'][0]:,.0f}")
    expect(page.locator(".why .bar")).to_have_count(4)
    assert run_copied(page, ORDINATE_API_KEY=key, CURL_CA_BUNDLE=closed.certificate) == expected
    assert "odd" not in page.content()

    follow(page, "Score a file")
    page.get_by_label("Drop the rows to predict for").set_input_files(SUNGLASSES)
    with page.expect_download() as download:
        press(page, "Download predictions")
    sees(page, "Saved 200 predictions")
    saved = csv.DictReader(download.value.path().read_text().splitlines())
    direct = predict(api, name, SUNGLASSES.read_bytes())["predictions"]
    assert [float(each["prediction"]) for each in saved] == pytest.approx(direct)
    page.get_by_label("Drop rows with true values").set_input_files(SUNGLASSES)
    press(page, "Check the model")
    sees(page, "Latest check · 200 rows")

    predict(api, name, [row | {"age": 90, "region": "south"}] * 1000)
    wait_for_traffic(api, name, 1000)
    follow(page, "Drift")
    sees(page, "Recent rows differ from the training data in age")

    sees(page, "Training")
    expect(page.locator(".drift[open] .bar").first).to_be_visible()

    follow(page, "Train again")
    page.get_by_label("Leave out age").check()
    page.locator("[name=algorithm]").select_option("tree")
    page.get_by_text("Decision tree parameters").click()
    page.locator("[name='tree.max_depth']").fill("2, 3")
    page.get_by_text("More options").click()
    page.get_by_label("Promote").select_option("never")
    press(page, "Train")
    sees(page, "This version did not go live.")
    page.get_by_label("Depth").select_option("2")
    assert_plots_drawn(page, 5)
    second = succeeded(api.get(f"/models/{name}/versions/2"))
    assert second["params"]["max_depth"] in (2, 3)
    assert "age" not in [feature["name"] for feature in second["features"]]

    follow(page, "Versions")
    press(page, "Compare")
    page.wait_for_url("**/compare?*")
    expect(page.get_by_role("row", name="R²").locator("td").first).to_contain_text(f"{r2:.3f} better")
    follow(page, "Make live: version 2")
    sees(page, f"Make version 2 of {name} live?")
    press(page, "Make live")
    sees(page, "Callers get version 2.")
    follow(page, "Roll back to version 1")
    page.get_by_label("Reason").press_sequentially("It was worse.\n")
    sees(page, "Rolled back from version 2 to 1. Reason: It was worse.")
    assert succeeded(api.get(f"/models/{name}"))["aliases"] == {"live": 1}

    follow(page, "Delete model")
    press(page, "Delete the model")
    expect(page).to_have_url(f"{closed.url}/")
    assert api.get(f"/models/{name}").status_code == 404
    press(page, "Sign out")
    sees(page, "This server needs a key.")
    assert page.context.cookies() == []


@pytest.mark.parametrize("path", ["/", "/console/models/x", "/console/datasets", "/console/static/other"])
def test_a_page_asks_for_a_key(closed, path):
    response = closed.server.client().get(path)
    assert response.status_code == 401
    assert 'action="/ordinate/console/sign-in"' in response.text
    assert f'name="back" value="{path}"' in response.text


def test_the_key_is_kept_from_scripts_and_other_sites(closed):
    plain = post_key(closed, closed.keys["read"]).headers["set-cookie"].split("; ")
    assert set(plain[1:]) == {"HttpOnly", "Path=/ordinate", "SameSite=lax"}
    proxied = post_key(closed, closed.keys["read"], **{"X-Forwarded-Proto": "https"})
    assert "Secure" in proxied.headers["set-cookie"].split("; ")


@pytest.mark.parametrize(
    "back",
    ["//other.invalid", "https://other.invalid", "/\\other", "/console/../..//x", "/console/a\r\nb: c"],
)
def test_signing_in_leads_only_to_the_console(closed, back):
    assert post_key(closed, closed.keys["read"], back).headers["location"] == "/ordinate/"


def test_signing_in_leads_back_to_the_page(closed):
    back = "/console/models/sales/compare?a=1&b=2"
    assert post_key(closed, closed.keys["read"], back).headers["location"] == f"/ordinate{back}"


def test_the_sign_in_address_leads_to_a_page_when_it_is_reloaded(closed):
    assert closed.server.client().get("/console/sign-in").headers["location"] == "/ordinate/"


def test_another_site_may_link_to_a_page_and_do_nothing_else(closed):
    client = signed_in(closed, "admin")
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.get("/", headers=link).status_code == 200
    assert client.get("/models", headers=link | {"Sec-Fetch-Dest": "image"}).status_code == 403
    assert client.post("/console/datasets", headers=link).status_code == 403


def test_signing_in_is_refused(closed):
    refusals = [
        post_key(closed, closed.keys["predict"]),
        post_key(closed, "ключ"),
        post_key(closed, closed.keys["read"], Origin="http://other.invalid"),
        post_key(closed, "k" * 20_000),
    ]
    assert [response.status_code for response in refusals] == [401, 401, 403, 413]
    assert not any("set-cookie" in response.headers for response in refusals)


def test_a_read_key_is_offered_and_allowed_no_change(closed, name):
    train(closed.server.api, name, **line())
    dataset = train(closed.server.api, name, **line(3))["dataset"]
    model = f"/console/models/{name}"
    pages = ["/", model, f"{model}/compare?a=1&b=2", f"{model}/accuracy", f"/console/datasets/{dataset}"]
    pages += [f"{model}/versions/1{tab}" for tab in ("", "/predict", "/score", "/drift")]

    def offered(client):
        html = "".join(client.get(path).raise_for_status().text for path in pages)
        forms = re.findall(r'(?:method="post" |form)action="/ordinate([^"]+)"', html)
        return {*forms, *re.findall(r'href="/ordinate([^"]+/(?:delete|promote|rollback))"', html)}

    reader = signed_in(closed, "read")
    harmless = {
        "/console/sign-out",
        "/console/first-lines",
        f"{model}/versions/1/predict",
        f"{model}/versions/1/predict-file",
    }
    assert offered(reader) == harmless
    changes = offered(signed_in(closed, "admin")) - harmless
    assert {path: reader.post(path).status_code for path in changes} == dict.fromkeys(changes, 403)
    assert len(changes) == 11
