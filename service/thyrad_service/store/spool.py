"""The files. An object is durable in `inbox/` before it is acknowledged, and leaves once it is indexed.

That takes one sync for each object. Empty files are made ahead, so that one sync of the folder serves
many. A file that is whole is made read-only and synced, and then renamed from `.part` to `.dcm`; if a power
cut undoes the rename, its mode still tells.

No name in the spool comes from a sender: a study's folder is a digest, and a file's name is ours.
"""

import errno
import hashlib
import os
import secrets
import stat
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

_PARTIAL, _WHOLE = ".part", ".dcm"
_BLANKS_AT_ONCE = 32
_ABANDONED_AFTER_S = 3600
_ROOM_CHECK_BYTES = 16 << 20


class Spool:
    def __init__(self, root: Path, min_free_mb: int) -> None:
        self.root = root
        self.inbox = root / "inbox"
        self._min_free_bytes = min_free_mb << 20
        self._lock = threading.Lock()
        self._blanks: list[Path] = []
        self._blanks_made_at = 0.0
        if not self.inbox.is_dir():
            self.inbox.mkdir(mode=0o700, parents=True, exist_ok=True)
            sync([root, root.parent])

    def has_room(self) -> bool:
        disk = os.statvfs(self.root)
        return disk.f_bavail * disk.f_frsize > self._min_free_bytes

    def folder(self, study_uid: str) -> Path:
        """Where all of a study's files are."""
        digest = hashlib.sha256(study_uid.encode()).hexdigest()
        return self.root / f"studies/{digest[:2]}/{digest[2:32]}"

    def blank(self) -> Path:
        """An empty file in the inbox, whose name is durable already."""
        with self._lock:
            if not self._blanks or time.time() - self._blanks_made_at > _ABANDONED_AFTER_S / 2:
                blanks = [self.inbox / _new_name(_PARTIAL) for _ in range(_BLANKS_AT_ONCE)]
                for path in blanks:
                    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
                sync([self.inbox])
                self._blanks, self._blanks_made_at = blanks[::-1], time.time()
            return self._blanks.pop()

    def place(self, files: Iterable[Path], study_uid: str, *, is_new: bool) -> list[str]:
        """Give files a second, durable name in their study's folder, and return those paths in the spool."""
        folder = self.folder(study_uid)
        if is_new:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            sync(folder.parents[:3])
        within, paths = folder.relative_to(self.root), []
        for file in files:
            with suppress(FileExistsError):  # from a try that a crash cut short
                os.link(file, f"{folder}/{file.name}")
            paths.append(f"{within}/{file.name}")
        sync([folder])
        return paths

    def keep(self, content: bytes, study_uid: str) -> str:
        """Store a file of our own making beside its study's others."""
        path = self.folder(study_uid) / _new_name(_WHOLE)
        path.write_bytes(content)
        sync([path, path.parent])
        return str(path.relative_to(self.root))

    def unindexed(self, older_than_s: float = 0) -> list[Path]:
        """Whole objects in the inbox, in the order of their arrival."""
        limit = time.time() - older_than_s
        return sorted(path for path, s in self._in_inbox(_WHOLE) if not older_than_s or s.st_mtime <= limit)

    def tidy_inbox(self) -> None:
        """Redo renames that a crash undid, and remove what a killed process was still receiving."""
        for path, status in self._in_inbox(_PARTIAL):
            if not status.st_mode & stat.S_IWUSR:
                _rename_as_whole(path)
            elif status.st_mtime < time.time() - _ABANDONED_AFTER_S:
                path.unlink(missing_ok=True)

    def _in_inbox(self, suffix: str) -> Iterator[tuple[Path, os.stat_result]]:
        for path in self.inbox.glob(f"*{suffix}"):
            with suppress(FileNotFoundError):
                yield path, path.stat()


class Incoming:
    """A file being written. It is removed on leaving the block, unless it was committed."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._committed = False
        self.size_bytes = 0
        self._check_room()
        self.path = spool.blank()
        self._descriptor = os.open(self.path, os.O_WRONLY)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)
        if not self._committed:
            self.path.unlink(missing_ok=True)

    def write(self, content: bytes) -> None:
        if self.size_bytes - self._checked_at >= _ROOM_CHECK_BYTES:
            self._check_room()
        self.size_bytes += len(content)
        while content:
            content = content[os.write(self._descriptor, content) :]

    def commit(self) -> None:
        """From here on the object survives a crash, and will be indexed."""
        os.fchmod(self._descriptor, stat.S_IRUSR)
        os.fsync(self._descriptor)
        self._committed = True
        _rename_as_whole(self.path)

    def _check_room(self) -> None:
        self._checked_at = self.size_bytes
        if not self._spool.has_room():
            raise OSError(errno.ENOSPC, "The data folder's disk is nearly full")


def once_whole(path: Path) -> Path:
    return path.with_suffix(_WHOLE)


def _rename_as_whole(path: Path) -> None:
    with suppress(FileNotFoundError):  # the writer and the tidier may both try
        path.rename(once_whole(path))


def _new_name(suffix: str) -> str:
    return f"{time.time_ns():016x}{secrets.token_hex(6)}{suffix}"


def sync(paths: Iterable[Path]) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
