"""The one etcd that all API servers share, each under its own prefix."""

import base64
import http.client
import json
import subprocess
import time
from pathlib import Path

from emulator.core.base import Json
from emulator.core.web import LOOPBACK, free_port

START_SECONDS = 120


def spawn(name: str, command: list[str], **variables: str) -> subprocess.Popen[bytes]:
    """Starts a program in the emulator's process group, with a log of its own."""
    settings = [f"{key}={value}" for key, value in variables.items()]
    with Path(f"logs/{name}.log").open("a") as log:
        return subprocess.Popen(
            ["env", *settings, *command], stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )


class Etcd:
    def __init__(self) -> None:
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        peer = f"http://{LOOPBACK}:{free_port()}"
        command = [
            *("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--logger=zap", "--log-level=warn"),
            *(f"--listen-client-urls={self.url}", f"--advertise-client-urls={self.url}"),
            *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"),
            f"--initial-cluster=default={peer}",
        ]
        self._process = spawn("etcd", command, ETCD_UNSUPPORTED_ARCH="arm64")

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                self.read("/none/")
            except (OSError, http.client.HTTPException):
                time.sleep(0.05)
            else:
                return
        raise RuntimeError(f"etcd did not start: {Path('logs/etcd.log').read_text()[-2000:]}")

    def read(self, prefix: str) -> dict[str, str]:
        """All keys and values below a prefix that ends in a slash, in base64."""
        bounds = [base64.b64encode(key.encode()).decode() for key in (prefix, f"{prefix[:-1]}0")]
        reply = self._call("range", key=bounds[0], range_end=bounds[1])
        return {pair["key"]: pair["value"] for pair in reply.get("kvs", [])}

    def restore(self, prefix: str, snapshot: dict[str, str]) -> None:
        current = self.read(prefix)
        for key in current.keys() - snapshot.keys():
            self._call("deleterange", key=key)
        for key, value in snapshot.items() - current.items():
            self._call("put", key=key, value=value)

    def _call(self, method: str, **request: str) -> Json:
        connection = http.client.HTTPConnection(LOOPBACK, self._port, timeout=30)
        try:
            connection.request("POST", f"/v3/kv/{method}", json.dumps(request))
            response = connection.getresponse()
            if response.status != 200:
                raise OSError(f"etcd answered {response.status}: {response.read()!r}")
            return json.load(response)
        finally:
            connection.close()
