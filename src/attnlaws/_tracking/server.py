"""Serves MLflow's UI."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from attnlaws._store.layout import Store
from attnlaws._tracking.destination import MLFLOW_ENVIRONMENT, sqlite_uri
from attnlaws._tracking.track import only_warning, warn

_SYNC_SECONDS = 3


def serve(store: Store, port: int, announce: Callable[[str], None]) -> int:
    """Run the UI on loopback, and keep syncing while it is up. Return its exit status."""
    from attnlaws._tracking.sync import Mirror

    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError as error:
            raise ValueError(f"port {port}: {error.strerror}; choose another with --port") from None
    mirror = Mirror(store)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", sqlite_uri(store.database)]
    command += ["--artifacts-destination", str(store.artifacts.resolve())]
    command += ["--uvicorn-opts", "--log-level warning", "--app-name", "attnlaws"]
    # The server forks. In a session of its own, all of it can be stopped at once.
    server = subprocess.Popen(command, env=os.environ | MLFLOW_ENVIRONMENT, start_new_session=True)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
                announce(f"http://127.0.0.1:{port}")
                break
            with suppress(subprocess.TimeoutExpired):
                server.wait(0.2)
        while server.poll() is None:
            with only_warning():
                warn(mirror.sync())
            with suppress(subprocess.TimeoutExpired):
                server.wait(_SYNC_SECONDS)
        return server.returncode
    except KeyboardInterrupt:
        return 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()
