"""The DICOM objects in files, folders and zips."""

import os
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from thyrad.errors import InputError
from thyrad.imaging import limits
from thyrad.imaging.digest import same_content
from thyrad.imaging.files import Location, NotDicom, archive
from thyrad.imaging.instance import Instance

_DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile unpacks the others without a bound


@dataclass(frozen=True)
class Found:
    studies: dict[str, list[Instance]] = field(default_factory=dict)  # by Study Instance UID
    rejected: list[tuple[str, str]] = field(default_factory=list)  # a file's name, and the reason


def find_instances(paths: Iterable[Path | str]) -> Found:
    """Index every object. A file that does not claim to be DICOM is passed over, unless it was named."""
    found = Found()
    copies: dict[str, list[Instance]] = {}
    for path in map(Path, paths):
        for location in _locations(path, found):
            try:
                instance = Instance.at(location)
            except InputError as error:
                expected = location == Location(path) or str(location).lower().endswith(_DICOM_SUFFIXES)
                if expected or not isinstance(error, NotDicom):
                    found.rejected.append((str(location), str(error)))
            else:
                copies.setdefault(instance.sop_instance_uid, []).append(instance)
    for first, *others in copies.values():
        if all(_is_copy(first, other) for other in others):
            found.studies.setdefault(first.study_uid, []).append(first)
        else:
            reason = "another file has the same SOP Instance UID and other content, so neither is used"
            found.rejected.extend((instance.name, reason) for instance in (first, *others))
    return found


def _is_copy(first: Instance, other: Instance) -> bool:
    try:
        return first.location == other.location or same_content(first, other)
    except InputError:
        return False


def _locations(path: Path, found: Found) -> Iterator[Location]:
    for file in _files(path, found) if path.is_dir() else [path]:
        if file.suffix.lower() != ".zip":
            yield Location(file)
            continue
        try:
            yield from (Location(file, member) for member in _members(file))
        except InputError as error:
            found.rejected.append((str(file), str(error)))


def _files(top: Path, found: Found) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        found.rejected.append((error.filename, f"the folder cannot be read: {error.strerror}"))

    seen = set()
    for folder, folders, names in os.walk(top, onerror=unreadable, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in seen else sorted(folders)  # a link may lead back up
        if real not in seen:
            seen.add(real)
            files = (Path(folder, name) for name in sorted(names) if not _is_clutter(name))
            yield from filter(Path.is_file, files)


def _members(path: Path) -> list[str]:
    try:
        members = archive(path).infolist()
    except OSError as error:
        raise InputError(f"the zip cannot be read: {error.strerror}") from error
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError("the zip is truncated or damaged") from error
    limits.check(len(members), limits.MAX_ZIP_MEMBERS, "files in one zip")
    allowed = max(limits.ZIP_ALLOWANCE_BYTES, limits.MAX_ZIP_EXPANSION * path.stat().st_size)
    limits.check(sum(member.file_size for member in members), allowed, "bytes in the zip once unpacked")
    if any(member.compress_type not in _BOUNDED_METHODS for member in members):
        raise InputError("the zip is compressed by another method than Deflate; unpack it first")
    names = (member.filename for member in members if not member.filename.endswith("/"))
    return sorted(name for name in names if not _is_clutter(PurePosixPath(name).name))


def _is_clutter(name: str) -> bool:
    """A medium's index, or the resource fork that macOS puts beside each file."""
    return name.upper() == "DICOMDIR" or name.startswith("._")
