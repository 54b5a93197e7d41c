"""Nothing acknowledged is lost, while every part is killed.

Senders deliver phantom studies, each object over an association of its own and in a seeded order, and
repeat whatever is not acknowledged. Half of the studies have two SEGs, so that reports get revised.
Meanwhile the listener, the worker, its pool and the whole service are killed with SIGKILL, as are Orthanc
and Redis; PostgreSQL is shut down in its immediate mode, and SQLite is locked from outside.

At the end every study must have, in Orthanc, one unbranched chain of reports on its own patient, whose last
says what the same pictures gave before the first fault. `--full` is 1,000 studies, 8 senders and 60 faults.
"""

import argparse
import os
import random
import signal
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.support.sending import phantom_study, second_nodule, send
from tests.support.servers import Orthanc, Thyrad, backend
from thyrad.serialise import study_json
from thyrad_service.store import SQLITE_FILE
from thyrad_sr import read_report

KINDS_OF_STUDY = 4


@dataclass(frozen=True)
class Plan:
    studies: int = 60
    senders: int = 4
    faults: int = 8
    every_s: float = 3  # between faults
    seed: int = 0


@dataclass(frozen=True)
class Outcome:
    faults: Counter
    reports: int
    recovery_s: float
    wrong: list[str]


def make_study(number):
    kind = number % KINDS_OF_STUDY
    image, seg = phantom_study(kind, patient_id=f"FAULT{number}", patient_name=f"Patient^Number{number}")
    return [image, seg, second_nodule(image)] if kind % 2 else [image, seg]


def what_it_says(report):
    """Without the UIDs, which differ from study to study."""
    nodules = study_json(read_report(report))["nodules"]
    return {n["label"]: (n["measurements"], n["results"], n["action"]) for n in nodules}


def predecessor(report):
    for study in report.get("PredecessorDocumentsSequence", ()):
        return study.ReferencedSeriesSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID
    return None


def fault_in(reports, image, expected):
    if not reports:
        return "no report"
    if [predecessor(report) for report in reports] != [None, *(r.SOPInstanceUID for r in reports[:-1])]:
        return "its reports are not one chain"
    if any((r.PatientID, r.PatientName) != (image.PatientID, image.PatientName) for r in reports):
        return "a report is on another patient"
    return None if what_it_says(reports[-1]) == expected else "its last report differs"


def faults_for(thyrad, servers, away_s):
    """By name. Each returns whether it found something to hit."""

    def kill(pids):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return bool(pids)

    def outage(server):
        server.kill()
        time.sleep(away_s)
        return server.start(wait=server is not thyrad)

    def lock_sqlite():
        with closing(sqlite3.connect(thyrad.values["data_dir"] / SQLITE_FILE, timeout=60)) as database:
            database.execute("BEGIN EXCLUSIVE")
            time.sleep(away_s)
        return True

    return {
        "listener": lambda: kill(thyrad.pids("listener")),
        "worker": lambda: kill(thyrad.pids("worker")),
        "pool": lambda: kill(thyrad.pool()),
        "service": lambda: outage(thyrad),
        "database": lock_sqlite,
    } | {name: lambda server=server: outage(server) for name, server in servers.items()}


def inflict(faults, plan, thyrad, progress):
    """In shuffled rounds, so that every kind comes up."""
    rng, done, names = random.Random(plan.seed), Counter(), []
    for number in range(plan.faults):
        progress.release(plan.studies * (number + 1) // plan.faults - plan.studies * number // plan.faults)
        time.sleep(plan.every_s * rng.uniform(0.2, 1))
        names = names or rng.sample(sorted(faults), len(faults))
        thyrad.wait_for(faults[names[-1]])
        done[names.pop()] += 1
    return done


def deliver(port, objects, rng, progress, giving_up):
    progress.acquire()
    for dataset in rng.sample(objects, len(objects)):
        while send(port, dataset) != [0] and not giving_up.wait(0.3):
            pass


def run(folder, plan, *, scaled, **settings):
    studies = [make_study(number) for number in range(KINDS_OF_STUDY + plan.studies)]
    with (
        backend(folder, scaled=scaled) as (urls, servers),
        Orthanc(folder / "orthanc") as pacs,
        Thyrad(
            folder / "thyrad", roles=["listener", "worker"], pacs=pacs.address, **urls, **settings
        ) as thyrad,
        ThreadPoolExecutor(plan.senders) as senders,
    ):
        for objects in studies[:KINDS_OF_STUDY]:
            send(thyrad.port, *objects)
        thyrad.wait_for(thyrad.is_at_rest)
        expected = [what_it_says(pacs.reports(s[0].StudyInstanceUID)[-1]) for s in studies[:KINDS_OF_STUDY]]

        progress, giving_up = threading.Semaphore(0), threading.Event()
        sending = [
            senders.submit(deliver, thyrad.port, objects, random.Random(plan.seed + n), progress, giving_up)
            for n, objects in enumerate(studies[KINDS_OF_STUDY:])
        ]
        try:
            faults = faults_for(thyrad, servers | {"PACS": pacs}, away_s=plan.every_s / 2)
            done = inflict(faults, plan, thyrad, progress)
            last_fault = time.monotonic()
            thyrad.wait_for(lambda: all(s.done() for s in sending) and thyrad.is_at_rest(), timeout_s=600)
            recovery_s = time.monotonic() - last_fault
        finally:
            giving_up.set()
            progress.release(plan.studies)

        count, wrong = 0, []
        for number, (image, *_) in enumerate(studies):
            reports = pacs.reports(image.StudyInstanceUID)
            count += len(reports)
            if fault := fault_in(reports, image, expected[number % KINDS_OF_STUDY]):
                wrong.append(f"study {number}: {fault}")
        if "FAULT" in thyrad.log or "Patient^" in thyrad.log:
            wrong.append("the log names a patient")
        return Outcome(done, count, recovery_s, wrong)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backend", choices=["embedded", "scaled"], action="append")
    arguments = parser.parse_args()
    plan = Plan(1000, 8, 60, 6, arguments.seed) if arguments.full else Plan(seed=arguments.seed)
    wrong = []
    for name in arguments.backend or ["embedded", "scaled"]:
        with tempfile.TemporaryDirectory() as folder:
            outcome = run(Path(folder), plan, scaled=name == "scaled", workers=2)
        print(f"{name}: {plan.studies} studies from {plan.senders} senders; faults: {dict(outcome.faults)}")
        print(f"  {outcome.reports} reports; {len(outcome.wrong)} studies wrong", *outcome.wrong, sep="\n  ")
        print(f"  at rest {outcome.recovery_s:.1f} s after the last fault")
        wrong += outcome.wrong
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
