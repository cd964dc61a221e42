"""Copies a registry, and queues its unfinished jobs again in the copy."""

from ordinate.errors import NotFound
from ordinate.registry import jobs
from ordinate.registry.copy import copy_rows
from ordinate.registry.database import Database
from ordinate.registry.migrate import open_registry
from ordinate.worker.queue import Queue


def copy_registry(source_url: str, destination_url: str) -> dict[str, int]:
    """One consistent view in one transaction, so the source may stay in use. Gives the rows by table."""
    if absent := Database(source_url).absent_file:
        raise NotFound(f"There is no file {absent}. Check the first URL.")
    source, destination = open_registry(source_url), open_registry(destination_url)
    queue = Queue(destination)
    queue.open()
    with source.read() as reading, destination.write() as writing:
        source.allow_pauses(reading)
        destination.allow_pauses(writing)
        counts = copy_rows(reading, writing)
        for version_id in jobs.unfinished_ids(writing):
            queue.add(writing, version_id)
    source.close()
    destination.close()
    return counts
