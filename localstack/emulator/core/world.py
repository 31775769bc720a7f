"""All accounts, the credentials that lead to them, and the clock that drives them."""

import secrets
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from moto.core.base_backend import BackendDict

from emulator.core.account import Account

DEFAULT_ACCOUNT = "000000000000"
TICK_SECONDS = 0.05
REAP_SECONDS = 2


def _key_id() -> str:
    return f"LKIA{secrets.token_hex(8).upper()}"


@dataclass
class Principal:
    """An IAM user, or a session of a role, with its keys."""

    account: Account
    name: str
    path: str = "/"
    session: str | None = None
    unique_id: str = field(default_factory=lambda: f"AIDA{secrets.token_hex(8).upper()}")
    key_id: str = field(default_factory=_key_id)
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(30))
    session_token: str | None = None
    expires: float = float("inf")

    def iam_arn(self, partition: str) -> str:
        """The ARN of the user or role itself, with its path."""
        kind = "role" if self.session else "user"
        return f"arn:{partition}:iam::{self.account.id}:{kind}{self.path}{self.name}"

    def caller_arn(self, partition: str) -> str:
        """The ARN that STS reports, which for a role has no path."""
        if not self.session:
            return self.iam_arn(partition)
        return f"arn:{partition}:sts::{self.account.id}:assumed-role/{self.name}/{self.session}"


class World:
    def __init__(self) -> None:
        self.accounts: dict[str, Account] = {}
        self.principals: dict[str, Principal] = {}

    def add_account(self, account_id: str | None = None) -> Account:
        account = Account(account_id or str(10**11 + secrets.randbelow(9 * 10**11)))
        self.accounts[account.id] = account
        return account

    def add_principal(self, principal: Principal) -> Principal:
        self.principals[principal.key_id] = principal
        return principal

    def remove_account(self, account: Account) -> None:
        account.faults.clear()
        with account.lock:
            self.accounts.pop(account.id, None)
            for principal in list(self.principals.values()):
                if principal.account is account:
                    del self.principals[principal.key_id]
            for region in account.regions.values():
                region.close()
            for backends in list(BackendDict._instances):
                backends.pop(account.id, None)

    def start_clock(self) -> None:
        for loop in (self._tick_forever, self._reap_forever):
            threading.Thread(target=loop, daemon=True).start()

    def _reap_forever(self) -> None:
        """A killed test cannot delete its account, whose API servers would idle on."""
        while True:
            time.sleep(REAP_SECONDS)
            for account in list(self.accounts.values()):
                if account.owner_pid and not Path(f"/proc/{account.owner_pid}").exists():
                    self.remove_account(account)

    def _tick_forever(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            for account in list(self.accounts.values()):
                # A busy account settles itself before its next call.
                if account.lock.acquire(blocking=False):
                    try:
                        account.settle()
                    finally:
                        account.lock.release()


WORLD = World()
