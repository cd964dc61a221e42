"""Running the serving processes."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

import uvicorn
from numba.core.event import install_recorder

from ordinate.api.app import build_site
from ordinate.cli.interpreter_settings import tune_process
from ordinate.cli.supervisor import COMMAND, attached_worker
from ordinate.console.site import install as install_console
from ordinate.errors import Forbidden
from ordinate.http.access import is_loopback
from ordinate.http.connection import Connection
from ordinate.http.gateway import Gateway
from ordinate.logs import configure_logs, log
from ordinate.operations.access import HOW_TO_MAKE_A_KEY
from ordinate.operations.services import Services, load_predictors
from ordinate.registry import keys
from ordinate.registry.migrate import open_registry
from ordinate.serving.meters import SHARED_FOLDER_VARIABLE
from ordinate.settings import Settings

_DRAIN_SECONDS = 30


def start_process() -> Gateway:
    """What each serving process runs."""
    settings = Settings()
    configure_logs(settings.log_format)
    tune_process()
    return create_app(settings)


def create_app(settings: Settings | None = None) -> Gateway:
    """The API and the console as an ASGI app, on a registry that is brought up to date."""
    settings = settings or Settings()
    open_registry(settings.database_url.get_secret_value()).close()
    services = Services(settings)
    return Gateway(install_console(build_site(services)), services)


def run_server(host: str, port: int, workers: int, *, with_worker: bool) -> None:
    settings = Settings()
    configure_logs(settings.log_format)
    _prepare_registry(settings, host)
    _compile_once()
    # uvicorn raises the signal again once it has drained; this lets the cleanup below run.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as cleanup:
        if with_worker:
            cleanup.enter_context(attached_worker())
        if workers > 1:
            cleanup.enter_context(_shared_meters())
        log("serving", url=f"http://{host}:{port}", processes=workers)
        uvicorn.run(
            f"{__name__}:{start_process.__name__}",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            root_path=settings.root_path.rstrip("/"),
            http=Connection,
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=60,
        )


def _prepare_registry(settings: Settings, host: str) -> None:
    database = open_registry(settings.database_url.get_secret_value())
    with database.write() as connection:
        if settings.api_key and not keys.is_closed(connection):
            keys.close(connection)
        if not (keys.is_closed(connection) or is_loopback(host)):
            raise Forbidden(
                f"Without a key Ordinate listens only on loopback, not on {host}. {HOW_TO_MAKE_A_KEY}"
            )
    database.close()


def _compile_once() -> None:
    """If the predictors were not in the cache, neither are the fits: no training should wait for those."""
    with install_recorder("numba:compile") as compiled:
        load_predictors()
    if compiled.buffer:
        log("compiling the numeric code; later starts load it from the cache")
        subprocess.run([*COMMAND, "warm"], check=True)


@contextmanager
def _shared_meters() -> Iterator[None]:
    with TemporaryDirectory(prefix="ordinate-meters-") as folder:
        os.environ[SHARED_FOLDER_VARIABLE] = folder
        yield
