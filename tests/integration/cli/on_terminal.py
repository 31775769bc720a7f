"""Runs a program on a pseudo-terminal, types at it, and prints all that it showed.

Usage: on_terminal.py COLUMNS STEPS PROGRAM [ARGUMENT...]

STEPS is a JSON list of [text to wait for, keys to type]. The exit status is the program's.
"""

import json
import os
import pty
import sys
import termios


def read(terminal: int) -> bytes:
    """Empty once the program has ended, which Linux reports as an error."""
    try:
        return os.read(terminal, 65536)
    except OSError:
        return b""


def main() -> int:
    columns, script, *command = sys.argv[1:]
    steps: list[list[str]] = json.loads(script)
    pid, terminal = pty.fork()
    if pid == 0:
        termios.tcsetwinsize(0, (24, int(columns)))
        os.execv(command[0], command)
    unanswered = b""
    while chunk := read(terminal):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
        unanswered += chunk
        if steps and steps[0][0].encode() in unanswered:
            os.write(terminal, steps.pop(0)[1].encode())
            unanswered = b""
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if steps:
        sys.exit(f"it ended with status {status}, and never showed {steps[0][0]!r}")
    return status


if __name__ == "__main__":
    sys.exit(main())
