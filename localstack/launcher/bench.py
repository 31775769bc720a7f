"""Builds eksup, installs its peer, and runs the benchmark against a new emulator."""

from __future__ import annotations

import json
import os
import subprocess

from launcher import install, session


def main(arguments: list[str]) -> int:
    python = str(install.runtime() / "bin/python")
    command = ["env", f"PYTHONPATH={install.HOME}", python, "-P", "-m", "benchmark", *arguments]
    if {"-h", "--help"} & set(arguments):
        return subprocess.run(command).returncode
    if not any(argument.startswith("--eksup") for argument in arguments):
        command += ["--eksup", _release_build()]
    # The benchmark sets every delay that it counts on, and the rest must be the usual ones.
    os.environ.pop("LOCALSTACK_DELAYS", None)
    return session.main([*command, "--peer", str(install.peer())])


def _release_build() -> str:
    cargo = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    build = subprocess.run(cargo, cwd=install.HOME.parent, stdout=subprocess.PIPE)
    if build.returncode:
        raise SystemExit("localstack/bench: eksup does not build")
    messages = [json.loads(line) for line in build.stdout.splitlines()]
    return next(message["executable"] for message in messages if message.get("executable"))
