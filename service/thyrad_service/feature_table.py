"""The work of `thyrad features`: studies on disk to one table, on every core."""

import csv
import io
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from rich.console import Console
from rich.progress import track

from thyrad import features
from thyrad.errors import InputError
from thyrad.imaging import Instance, find_instances
from thyrad.study import SkipKind
from thyrad.tables import write_csv
from thyrad.views import View, ViewKind
from thyrad_service.pipeline import load_study
from thyrad_service.processes import cores, process_pool

COLUMNS = (
    "study_uid", "accession", "nodule", "nodule_id", "view", "sop_instance_uid", "frame", "segment_number",
    "length_unit", "problem",
)  # fmt: skip


@dataclass(frozen=True)
class Row:
    """Already a line of CSV: writing a thousand numbers as text is work worth sharing among the cores."""

    line: str
    feature_names: tuple[str, ...]
    problem: str


@dataclass(frozen=True)
class Request:
    params: Mapping[str, Any] | None  # None: the preset for each kind of view
    engine: str
    all_segments: bool

    def rows(self, instances: Sequence[Instance]) -> list[Row]:
        """One for each view, and one that says why for each region or study that gives no features."""
        study = load_study(instances, all_segments=self.all_segments, whole_series=True)
        which = {"study_uid": study.uid, "accession": study.accession}
        rows = [
            self._measured(view, which | {"nodule": nodule.label, "nodule_id": nodule.id})
            for nodule in study.nodules
            for view in nodule.views
        ]
        rows += [
            _row(which | {"nodule": item.label, "sop_instance_uid": item.sop_instance_uid}, {}, item.reason)
            for item in study.skipped
            if item.kind is not SkipKind.UNUSED_FACT
        ]
        return rows or [_row(which, {}, "the study has no segmentation or outline")]

    def _measured(self, view: View, which: Mapping[str, object]) -> Row:
        cells = {
            **which,
            "view": view.kind.value,
            "sop_instance_uid": view.image.sop_instance_uid,
            "frame": view.frame,
            "segment_number": view.segment_number,
            "length_unit": "mm" if view.spacing_mm else "pixel",
        }
        preset = features.PET_960 if view.kind is ViewKind.PET else features.ULTRASOUND_1125
        params = preset if self.params is None else self.params
        try:
            if not view.spacing_mm and (params.get("setting") or {}).get("resampledPixelSpacing"):
                raise InputError("the image is not calibrated, so it cannot be resampled in millimetres")
            found = features.extract_arrays(
                view.pixels, view.mask, view.spacing_mm, params, engine=self.engine
            )
        except InputError as error:
            return _row(cells, {}, str(error))
        return _row(cells, found, "" if found else "these parameters give no feature on this image")


def _row(cells: Mapping[str, object], found: Mapping[str, float], problem: str) -> Row:
    line = io.StringIO(newline="")
    write_csv(line, [[*map({**cells, "problem": problem}.get, COLUMNS), *found.values()]])
    return Row(line.getvalue(), tuple(found), problem)


def write_table(request: Request, paths: Sequence[Path], out: Path | None, processes: int | None) -> None:
    features.check(request.params or {}, engine=request.engine)
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    with _output(out) as file:
        found = find_instances(paths)
        for name, reason in found.rejected:
            console.print(f"thyrad: {name}: {reason}")
        if not found.studies:
            raise InputError("found no DICOM study")
        with _measuring(request, list(found.studies.values()), processes) as results:
            studies = track(results, "Studies", len(found.studies), console=console, refresh_per_second=2)
            measured, problems = _write(file, (row for rows in studies for row in rows))
        if not measured:
            raise InputError(f"no region could be measured; for the first, {problems[0]}")
    unmeasured = f"; {len(problems)} more could not be, and the column problem says why" if problems else ""
    console.print(f"Measured {measured} region(s){unmeasured}.")


@contextmanager
def _output(out: Path | None) -> Iterator[TextIO]:
    """A file that takes the place of `out` only once it is whole."""
    if out is None:
        yield sys.stdout
        return
    if out.suffix.lower() in (".xlsx", ".xls", ".json"):
        raise InputError(f"the table is CSV, so it cannot be called {out.name}")
    partial = out.with_name(f"{out.name}.partial")
    try:
        with partial.open("w", encoding="utf-8-sig", newline="") as file:  # the mark tells Excel the encoding
            yield file
        partial.replace(out)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _measuring(
    request: Request, studies: Sequence[Sequence[Instance]], processes: int | None
) -> Iterator[Iterator[list[Row]]]:
    processes = min(processes or cores(), len(studies))
    if processes == 1:
        yield map(request.rows, studies)
        return
    if request.engine == "thyrad":
        features.warm()  # once, for all the processes
    with process_pool(processes, "fork" if sys.platform == "linux" else "spawn") as pool:
        yield pool.map(request.rows, studies, chunksize=min(1 + len(studies) // (20 * processes), 8))


def _write(file: TextIO, rows: Iterable[Row]) -> tuple[int, list[str]]:
    """Returns the number of measured rows, and the other rows' problems.

    Which features occur is known only at the end, so until then the lines wait on disk.
    """
    layouts: dict[tuple[str, ...], tuple[str, ...]] = {}
    spooled, problems = [], []
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        for row in rows:
            spool.write(row.line)
            spooled.append((len(row.line), layouts.setdefault(row.feature_names, row.feature_names)))
            problems += [row.problem] if row.problem else []
        names = tuple(dict.fromkeys(name for layout in layouts for name in layout))
        write_csv(file, [COLUMNS + names])
        spool.seek(0)
        for length, layout in spooled:
            line = spool.read(length)
            if layout == names:
                file.write(line)
            else:
                cells = dict(zip(COLUMNS + layout, next(csv.reader([line])), strict=True))
                csv.writer(file).writerow(map(cells.get, COLUMNS + names))
    return len(spooled) - len(problems), problems
