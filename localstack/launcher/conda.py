"""Installs a file of conda-forge match specs into a prefix: conda.py SPECS PREFIX."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def main(specs_file: str, prefix: str) -> None:
    lines = Path(specs_file).read_text().splitlines()
    specs = [line for line in lines if line and not line.startswith("#")]
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
    # rattler's worker threads can crash an interpreter that shuts down in the usual way.
    os._exit(0)
