"""A small file system of a test's own, to fill."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest


@contextmanager
def small_disk(size):
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]).returncode:
            pytest.skip("only root can mount the small file system that this needs")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Leave no byte free on a `small_disk`."""
    assert disk.is_mount()
    with suppress(OSError), open(disk / "filler", "ab", buffering=0) as filler:
        filler.write(bytes(free_bytes(disk)))
    assert free_bytes(disk) == 0


def free_bytes(disk):
    return shutil.disk_usage(disk).free
