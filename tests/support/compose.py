"""Runs the services of `docker-compose config --format json` as plain processes, with two workers."""

import json
import subprocess
import sys

from tests.support.calls import line, slope, train
from tests.support.postgres import Postgres
from tests.support.server import Process, Server, run_command


def main():
    services = json.load(sys.stdin)["services"]
    api, worker = services["api"], services["worker"]
    assert all(
        port["host_ip"] == "127.0.0.1" for service in services.values() for port in service.get("ports", [])
    )
    assert not {"ports", "container_name"} & worker.keys(), "`--scale worker=N` would fail"
    worker_check = worker["healthcheck"]["test"][2:]
    with Postgres() as postgres:
        url = postgres.create_database()
        with Server(url, *api["command"][1:], api_key=api["environment"]["ORDINATE_API_KEY"]) as server:
            assert run_command(*worker_check, database_url=url).returncode == 1
            with Process(url, *worker["command"]), Process(url, *worker["command"]):
                train(server.api, "composed", **line(3))
                assert slope(server.api, "composed") == 3
                assert run_command(*worker_check, database_url=url).returncode == 0
            probe = api["healthcheck"]["test"][-1].replace("8000", str(server.port))
            subprocess.run([sys.executable, "-c", probe], check=True)
    print("The compose file's commands work.")


if __name__ == "__main__":
    main()
