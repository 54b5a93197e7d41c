"""Reading many studies: on every core, and each only once."""

import hashlib
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import as_completed
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import ValidationError
from threadpoolctl import threadpool_limits

import thyrad
from thyrad.facts import text
from thyrad.facts.table import Row
from thyrad.features import DEFINITIONS_VERSION
from thyrad.imaging import Instance
from thyrad.models import ModelFile
from thyrad_service.processes import cores, process_pool
from thyrad_service.settings import Settings
from thyrad_service.training.extraction import Extractor, Outlines, StudyReading

_CACHE_FORMAT = 1
_OBJECTS_FOR_A_PROCESS = 200  # fewer are read sooner than a process starts


@dataclass(frozen=True)
class Job:
    """One study. It has no instances where only a table is given, and no rows where only images are."""

    instances: Sequence[Instance]
    rows: Sequence[Row]
    again: Outlines = field(default_factory=dict)


@dataclass(frozen=True)
class Setup:
    settings: Settings
    plugin: str
    model: ModelFile | None
    all_segments: bool

    def extractor(self) -> Extractor:
        return Extractor(self.settings, self.plugin, self.model, self.all_segments)


def read_all(
    setup: Setup, jobs: Sequence[Job], processes: int | None, progress: Callable[[int, int], None]
) -> list[StudyReading]:
    """Each study's reading is kept as soon as it is made, so a run that was stopped carries on from there."""
    extractor = setup.extractor()
    cache = _Cache(setup.settings.training_cache, extractor)
    readings = {index: reading for index, job in enumerate(jobs) if (reading := cache.get(job))}
    pending = {index: job for index, job in enumerate(jobs) if index not in readings}
    objects = [len(job.instances) for job in pending.values() if job.instances]
    processes = min(processes or min(cores(), sum(objects) // _OBJECTS_FOR_A_PROCESS), len(objects))
    if processes > 1:
        results = _in_processes(setup, pending, processes)
    else:
        results = (
            (index, extractor.read(job.instances, job.rows, job.again)) for index, job in pending.items()
        )
    progress(len(readings), len(jobs))
    with closing(results):  # or Ctrl-C would wait for every study
        for index, reading in results:
            cache.put(jobs[index], reading)
            readings[index] = reading
            progress(len(readings), len(jobs))
    return [readings[index] for index in range(len(jobs))]


def _in_processes(setup: Setup, jobs: dict[int, Job], processes: int) -> Generator[tuple[int, StudyReading]]:
    # Spawned, since the progress bar has a thread, and a fork could inherit its locks.
    with process_pool(processes, "spawn", partial(_prepare, setup)) as pool:
        futures = {pool.submit(_read, job): index for index, job in jobs.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()


_extractor: Extractor  # in a worker process


def _prepare(setup: Setup) -> None:
    global _extractor
    threadpool_limits(1)
    _extractor = setup.extractor()


def _read(job: Job) -> StudyReading:
    return _extractor.read(job.instances, job.rows, job.again)


class _Cache:
    """Readings, named by all that they depend on. Outcomes are not part of that."""

    def __init__(self, folder: Path, extractor: Extractor) -> None:
        self._folder = folder
        models = (extractor.model, *extractor.models.values())
        self._method = (
            (_CACHE_FORMAT, thyrad.__version__, DEFINITIONS_VERSION),
            (extractor.plugin.name, extractor.options, extractor.all_segments),
            [(plugin.name, plugin.version, plugin.inputs_version) for plugin in extractor.plugins],
            [model.id for model in models if isinstance(model, ModelFile)],
        )

    def get(self, job: Job) -> StudyReading | None:
        try:
            return StudyReading.model_validate_json(self._path(job).read_bytes()) if job.instances else None
        except (FileNotFoundError, ValidationError):  # never written, or cut short
            return None

    def put(self, job: Job, reading: StudyReading) -> None:
        if job.instances and not any(nodule.failed for nodule in reading.nodules):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path(job).write_text(reading.model_dump_json(), encoding="utf-8")

    def _path(self, job: Job) -> Path:
        files = {
            name: sorted(map(_stamp, objects)) for name, objects in {"": job.instances, **job.again}.items()
        }
        rows = [(row.nodule, [(f.name, text.spell(f.name, f.value)) for f in row.facts]) for row in job.rows]
        return self._folder / f"{hashlib.sha256(repr((self._method, files, rows)).encode()).hexdigest()}.json"


def _stamp(instance: Instance) -> tuple[str, int, int]:
    assert instance.location.path
    status = instance.location.path.stat()
    return instance.sop_instance_uid, status.st_size, status.st_mtime_ns
