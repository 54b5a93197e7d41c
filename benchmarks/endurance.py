"""Many senders, a large clip, dead connections, and memory over many studies.

Each runs against `thyrad serve` and Orthanc, on both backends. Memory is the resident size of the listener
and of each worker process after each tenth of the studies; growth is from the second tenth to the last.
`--full` sends 10,000 studies.
"""

import argparse
import socket
import tempfile
import time
from pathlib import Path

from tests.support.sending import association, phantom_study, send_together, storescu, write_clip
from tests.support.servers import HOST, Orthanc, Thyrad, backend, memory_mb
from thyrad_service.demo import dicom
from thyrad_service.store.tables import State, StudyRow

IDLE_S = 5


def fifty_senders(thyrad):
    statuses = send_together(thyrad.port, [phantom_study(number % 8) for number in range(50)])
    thyrad.wait_for(thyrad.is_at_rest)
    reported = thyrad.count(StudyRow, state=State.REPORTED)
    return f"{statuses.count(0)} of 100 objects taken, {reported} studies reported"


def large_clip(thyrad, folder):
    clip = write_clip(path := folder / "clip.dcm", 1024)
    storescu(thyrad.port, path).check_returncode()
    thyrad.study_in(clip.StudyInstanceUID, State.WAITING)
    return f"the listener's peak is {memory_mb(*thyrad.pids('listener'), 'VmHWM'):.0f} MB"


def dead_connections(thyrad):
    started = time.monotonic()
    with socket.create_connection((HOST, thyrad.port)) as half_open, association(thyrad.port) as idle:
        half_open.sendall(b"\x01\x00\x00\x00\x10")
        assert half_open.recv(1) == b""
        thyrad.wait_for(lambda: idle.is_aborted)
    return f"dropped after {time.monotonic() - started:.1f} s, with the timeout at {IDLE_S} s"


def many_studies(thyrad, count):
    reported, samples = thyrad.count(StudyRow, state=State.REPORTED), []
    processes = {
        "listener": thyrad.pids("listener"),
        "Celery": thyrad.pids("worker"),
        "each worker": thyrad.pool(),
    }
    for _ in range(10):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(count // 10):
                dicom.save(phantom_study(number % 8, patient_id=dicom.new_uid()), Path(folder))
            storescu(thyrad.port, "--scan-directories", folder).check_returncode()
        thyrad.wait_for(thyrad.is_at_rest, timeout_s=3600, every_s=0.5)
        samples.append({name: max(map(memory_mb, pids)) for name, pids in processes.items()})
    growth = (f"{name} {samples[1][name]:.0f} to {samples[-1][name]:.0f} MB" for name in processes)
    return f"{thyrad.count(StudyRow, state=State.REPORTED) - reported} reported; {', '.join(growth)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", dest="studies", action="store_const", const=10_000, default=150)
    parser.add_argument("--studies", type=int, default=150)
    parser.add_argument("--backend", choices=["embedded", "scaled"], action="append")
    arguments = parser.parse_args()
    settings = {"roles": ["listener", "worker"], "workers": 2, "idle_timeout_s": IDLE_S}
    for name in arguments.backend or ["embedded", "scaled"]:
        with (
            tempfile.TemporaryDirectory() as folder,
            backend(folder, scaled=name == "scaled") as (urls, _),
            Orthanc(Path(folder, "orthanc")) as pacs,
            Thyrad(Path(folder, "thyrad"), pacs=pacs.address, **settings, **urls) as thyrad,
        ):
            print(name)
            print("  a 1 GB clip:", large_clip(thyrad, Path(folder)))
            print("  50 senders at once:", fifty_senders(thyrad))
            print("  an idle and a half-open connection:", dead_connections(thyrad))
            print(f"  {arguments.studies} studies:", many_studies(thyrad, arguments.studies))


if __name__ == "__main__":
    main()
