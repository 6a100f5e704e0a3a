"""A real Ray cluster on loopback: a head that runs no tasks, and workers of one core each."""

import os
import secrets
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
}
_LOOPBACK = "127.0.0.2"
"""Ray would swap 127.0.0.1 for an address that other machines can reach. Needs Linux."""
_PATIENCE = 90


class Cluster(NamedTuple):
    address: str
    workers: list[psutil.Process]


def free_port() -> int:
    with socket.create_server((_LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def kill(node: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in (node, *node.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def local_cluster(workers: int = 2) -> Iterator[Cluster]:
    port, nodes = free_port(), []
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:

        def start(*options: str) -> None:
            log = Path(folder, f"node-{len(nodes)}.log")
            command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", *options]
            command += [f"--node-ip-address={_LOOPBACK}", "--disable-usage-stats"]
            command += ["--min-worker-port=0", "--max-worker-port=0"]
            command += [f"--object-store-memory={2**30}"]
            environment = os.environ | ENVIRONMENT | {"PYTHONUNBUFFERED": "1"}
            with log.open("w") as file:
                nodes.append(psutil.Popen(command, env=environment, stdout=file, stderr=file))
            deadline = time.monotonic() + _PATIENCE
            while "Ray runtime started" not in log.read_text():
                if nodes[-1].poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Ray did not start:\n{log.read_text()}")
                time.sleep(0.1)

        try:
            head = ["--head", f"--port={port}", f"--temp-dir={folder}", "--include-dashboard=false"]
            start(*head, "--num-cpus=0")
            for _ in range(workers):
                start(f"--address={_LOOPBACK}:{port}", "--num-cpus=1")
            yield Cluster(f"{_LOOPBACK}:{port}", nodes[1:])
        finally:
            for node in reversed(nodes):
                kill(node)
                node.wait()
