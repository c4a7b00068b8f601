"""Links by which the owner of a run lets other users of a server read it."""

import re
import secrets
from pathlib import Path

from ..errors import InputError
from ..files import write_atomically
from .run import Run


class Shares:
    """A link's secret names a file, which names the run. The run's folder holds the secret too."""

    def __init__(self, home: Path) -> None:
        self._home, self._folder = home, home / "shares"

    def secret_of(self, run: Run) -> str | None:
        path = run.folder / "share"
        return path.read_text(encoding="ascii") if path.exists() and not run.is_read_only else None

    def share(self, run: Run) -> str:
        run.check_writable()
        if (secret := self.secret_of(run)) is None:
            secret = secrets.token_hex(16)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            write_atomically(self._folder / secret, bytes(run.folder.relative_to(self._home)))
            write_atomically(run.folder / "share", secret.encode())
        return secret

    def withdraw(self, run: Run) -> None:
        run.check_writable()
        if secret := self.secret_of(run):
            (run.folder / "share").unlink()
            (self._folder / secret).unlink(missing_ok=True)

    def folder_of(self, secret: str) -> Path:
        link = self._folder / secret
        if re.fullmatch(r"[0-9a-f]{32}", secret) and link.exists():
            folder = self._home / link.read_text(encoding="utf-8")
            if self.secret_of(Run(folder)) == secret:
                return folder
        raise InputError("This link's run is no longer shared.")
