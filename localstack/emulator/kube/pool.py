"""Lends API servers to clusters. Starting one takes seconds of CPU, so a few are wiped and kept."""

import itertools
import logging
import threading
from pathlib import Path

from emulator.core.base import Json
from emulator.core.web import serve_json
from emulator.kube.etcd import Etcd
from emulator.kube.server import ApiServer, Gate

LOG = logging.getLogger(__name__)
MAX_SPARE = 6
START_ATTEMPTS = 3


class Pool:
    def __init__(self) -> None:
        self._servers: dict[str, ApiServer] = {}
        self._spare: list[ApiServer] = []
        self._starting = 0
        self._waiting = 0
        self._broken = False
        self._numbers = itertools.count(1)
        self._changed = threading.Condition()

    def start(self) -> None:
        """Starts etcd, and one server ahead of the first cluster."""
        self._webhook_url = serve_json(self._review)
        self.etcd = Etcd()
        with self._changed:
            self._start_another()

    def acquire(self, gate: Gate) -> ApiServer:
        with self._changed:
            self._waiting += 1
            while not self._spare and not self._broken:
                if self._starting < self._waiting:
                    self._start_another()
                self._changed.wait()
            self._waiting -= 1
            if not self._spare:
                raise RuntimeError("kube-apiserver does not start; see the emulator's log")
            server = self._spare.pop(0)
        server.gate = gate
        return server

    def release(self, server: ApiServer) -> None:
        if len(self._spare) >= MAX_SPARE + self._waiting:
            del self._servers[server.name]
            server.stop()
            return
        server.reset()
        with self._changed:
            self._spare.append(server)
            self._changed.notify_all()

    def _start_another(self) -> None:
        self._starting += 1
        threading.Thread(target=self._add_server, daemon=True).start()

    def _add_server(self) -> None:
        server = None
        try:
            server = self._start_server()
        finally:
            with self._changed:
                self._starting -= 1
                self._broken = not server
                self._spare += [server] if server else []
                self._changed.notify_all()

    def _start_server(self) -> ApiServer | None:
        self.etcd.wait_until_ready()
        # Another program may take the chosen port first.
        for _ in range(START_ATTEMPTS):
            server = ApiServer(f"apiserver-{next(self._numbers)}", self.etcd, self._webhook_url)
            if server.wait_until_ready():
                self._servers[server.name] = server
                return server
            tail = Path(f"logs/{server.name}.log").read_text()[-2000:]
            LOG.error("%s did not start: %s", server.name, tail)
        return None

    def _review(self, method: str, target: str, review: Json) -> tuple[int, Json]:
        """Both webhooks of every server: asks the cluster that now holds the server."""
        server = self._servers.get(target.partition("?")[0].strip("/"))
        gate = server.gate if server else None
        if review["kind"] == "TokenReview":
            status = gate.authenticate(review["spec"]["token"]) if gate else {}
        else:
            status = {"allowed": bool(gate and gate.authorize(review["spec"]))}
        return 200, {"apiVersion": review["apiVersion"], "kind": review["kind"], "status": status}


POOL = Pool()
