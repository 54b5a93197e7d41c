"""The files. An object is durable in `inbox/` before it is acknowledged, and leaves once it is indexed.

No name in the spool comes from a sender: a study's folder is a digest, and a file's name is ours.
"""

import errno
import hashlib
import os
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

_PARTIAL = ".part"
_ABANDONED_AFTER_S = 3600
_ROOM_CHECK_BYTES = 16 << 20


class Spool:
    def __init__(self, root: Path, min_free_mb: int) -> None:
        self.root = root
        self.inbox = root / "inbox"
        self._min_free_bytes = min_free_mb << 20
        if not self.inbox.is_dir():
            self.inbox.mkdir(mode=0o700, parents=True, exist_ok=True)
            sync_folders([root, root.parent])

    def has_room(self) -> bool:
        disk = os.statvfs(self.root)
        return disk.f_bavail * disk.f_frsize > self._min_free_bytes

    def folder(self, study_uid: str) -> Path:
        """Where all of a study's files are."""
        digest = hashlib.sha256(study_uid.encode()).hexdigest()
        return self.root / "studies" / digest[:2] / digest[2:32]

    def place(self, files: Iterable[Path], study_uid: str) -> list[str]:
        """Give files a second, durable name in their study's folder, and return those paths in the spool."""
        folder = self.folder(study_uid)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        within, paths = folder.relative_to(self.root), []
        for file in files:
            name = f"{file.stem}.dcm"
            with suppress(FileExistsError):  # from a try that a crash cut short
                os.link(file, f"{folder}/{name}")
            paths.append(f"{within}/{name}")
        sync_folders([folder, *folder.parents[:3]])
        return paths

    def keep(self, content: bytes, study_uid: str) -> str:
        """Store a file of our own making with its study."""
        with Incoming(self) as incoming:
            incoming.write(content)
            incoming.sync()
            return self.place([incoming.path], study_uid)[0]

    def unindexed(self, older_than_s: float = 0) -> list[Path]:
        """Whole objects in the inbox, in the order of their arrival."""
        return self._in_inbox(".dcm", older_than_s)

    def drop_abandoned(self) -> None:
        """Remove what a killed process was still receiving."""
        for path in self._in_inbox(_PARTIAL, _ABANDONED_AFTER_S):
            path.unlink(missing_ok=True)

    def _in_inbox(self, suffix: str, older_than_s: float) -> list[Path]:
        found, limit = [], time.time() - older_than_s
        for path in self.inbox.glob(f"*{suffix}"):
            with suppress(FileNotFoundError):
                if not older_than_s or path.stat().st_mtime <= limit:
                    found.append(path)
        return sorted(found)


class Incoming:
    """A file being written. It is removed on leaving the block, unless it was committed."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._committed = False
        self._checked_at = -_ROOM_CHECK_BYTES
        self.size_bytes = 0
        self.path = spool.inbox / f"{time.time_ns():016x}{secrets.token_hex(6)}{_PARTIAL}"
        self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        os.close(self._descriptor)
        if not self._committed:
            self.path.unlink(missing_ok=True)

    def write(self, content: bytes | memoryview) -> None:
        if self.size_bytes - self._checked_at >= _ROOM_CHECK_BYTES:
            self._checked_at = self.size_bytes
            if not self._spool.has_room():
                raise OSError(errno.ENOSPC, "The data folder's disk is nearly full")
        self.size_bytes += len(content)
        rest = memoryview(content)
        while rest:
            rest = rest[os.write(self._descriptor, rest) :]

    def sync(self) -> None:
        os.fsync(self._descriptor)

    @staticmethod
    def committed_path(path: Path) -> Path:
        return path.with_suffix(".dcm")

    def commit(self) -> None:
        """From here on the object survives a crash, and will be indexed."""
        self.sync()
        self.path = self.path.rename(self.committed_path(self.path))
        sync_folders([self._spool.inbox])
        self._committed = True


def sync_folders(folders: Iterable[Path]) -> None:
    for folder in folders:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
