"""The worklist and search, with 100,000 studies stored. The target is 100 ms.

Rows like those that the workers write are put straight into a new database: made-up names, two nodules
each, nearly all reported. The web part of `thyrad serve` then runs as a process of its own, and each
request is timed from a client on loopback, over one kept-alive connection, with the login checked and the
JSON parsed. A search that matches one study, or none, is the worst case, since it reads every row.

    python -m benchmarks.worklist [--studies N] [--postgres]
"""

import argparse
import datetime as dt
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from sqlalchemy import insert, text

from tests.support.servers import Postgres, Thyrad
from tests.support.web import caller
from thyrad_service.store.columns import now
from thyrad_service.store.studies import search_form
from thyrad_service.store.tables import State, StudyRow

TARGET_MS = 100
REPEATS = 20


def study_rows(count):
    chance, start = random.Random(0), now() - dt.timedelta(hours=count)
    syllables = [c + v for c in "bdfghklmnprstvz" for v in "aeiou"]
    nodule = {"label": "Nodule 1", "site": "left", "action": "follow_up", "provisional": False}
    for number in range(count):
        name = "^".join("".join(chance.choices(syllables, k=k)).title() for k in (4, 3))
        accession, patient_id = f"A{number:08}", f"P{number * 7919 % count:08}"
        received = start + dt.timedelta(hours=number)
        yield {
            "uid": f"2.25.{chance.getrandbits(122)}",
            "accession": accession,
            "date": received.date(),
            "description": "US thyroid and neck",
            "patient_id": patient_id,
            "patient_name": name,
            "search_text": search_form(f"{accession} {patient_id} {name}"),
            "state": chance.choices([State.REPORTED, State.WAITING, State.HELD], [900, 99, 1])[0],
            "reason": "Report 1 has been delivered.",
            "summary": {"nodules": [nodule, nodule], "notes": []},
            "received_at": received,
            "updated_at": received + dt.timedelta(hours=chance.expovariate(1 / 500)),
        }


def searches(oldest, deep_key):
    return {
        "First page": {},
        "Page 40": {"after": deep_key},
        "Needs attention": {"state": ["held", "failed", "not_scored"]},
        "Reported": {"state": ["reported", "scored"]},
        "Exact accession": {"accession": oldest["accession"]},
        "Exact patient id": {"patient_id": oldest["patient_id"]},
        "Search, two letters": {"q": "ka"},
        "Search, accession": {"q": oldest["accession"]},
        "Search, whole name": {"q": oldest["patient_name"].replace("^", ", ")},
        "Search, no match": {"q": "nobody"},
        "Search in Reported, no match": {"q": "nobody", "state": ["reported", "scored"]},
    }


def timed(client, search):
    started = time.perf_counter()
    found = client.get("/api/studies", params=search).raise_for_status().json()["studies"]
    return 1000 * (time.perf_counter() - started), len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = (
            {"database_url": stack.enter_context(Postgres(folder / "pg")).url} if options.postgres else {}
        )
        thyrad = stack.enter_context(Thyrad(folder / "thyrad", roles=["web"], **database))
        with thyrad.store.write() as db:
            db.execute(insert(StudyRow), list(study_rows(options.studies)))
        if options.postgres:
            with thyrad.store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                connection.execute(text("VACUUM ANALYZE"))  # as autovacuum would have by now
        client = stack.enter_context(caller(thyrad.store, "benchmark"))
        key = ""
        for _ in range(39):
            key = client.get("/api/studies", params={"after": key}).json()["next"] or ""

        print(f"{options.studies:,} studies on {'PostgreSQL' if options.postgres else 'SQLite'}")
        print(f"{'':30}{'found':>6}{'median ms':>11}{'slowest ms':>12}")
        medians = []
        for name, search in searches(next(study_rows(options.studies)), key).items():
            times, counts = zip(*(timed(client, search) for _ in range(REPEATS)), strict=True)
            medians.append(statistics.median(times))
            print(f"{name:30}{counts[0]:6}{medians[-1]:11.1f}{max(times):12.1f}")
        print(f"Slowest median: {max(medians):.0f} ms, {max(medians) / TARGET_MS:.2f} of the target")


if __name__ == "__main__":
    main()
