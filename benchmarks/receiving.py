"""Durable receiving, against Orthanc, which also syncs each object before it answers.

DCMTK's `storescu` sends PET slices and ultrasound frames, from one process and from four, each over one
association with its default 128 contexts. Every round has new UIDs, the two receivers take turns, and the
median round counts. thyrad's clock stops only when every object is in its database as well.
The slices are the shared Siemens series where that is present, and phantoms otherwise.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.support.outside import DATA, program
from tests.support.servers import HOST, Orthanc, Thyrad, cpu_s, memory_mb, wait_for
from thyrad.imaging import find_instances
from thyrad_service.demo import dicom


def pet_slices(count):
    if (real := DATA / "pet-head-neck" / "study.zip").exists():
        (instances,) = find_instances([real]).studies.values()
        return [instance.dataset() for instance in instances if instance.modality == "PT"][:count]
    return dicom.pet_series(dicom.Exam(), np.random.default_rng(0).random((count, 168, 168)))


def ultrasound_frames(count):
    pixels = np.random.default_rng(0).integers(0, 256, (600, 800), dtype=np.uint8)
    exam = dicom.Exam()
    return [dicom.ultrasound(exam, pixels) for _ in range(count)]


def write_round(datasets, folder, senders):
    """A study for each sender."""
    shares = []
    for sender in range(senders):
        study_uid, series_uid = dicom.new_uid(), dicom.new_uid()
        shares.append([])
        for number, dataset in enumerate(datasets[sender::senders]):
            dataset.StudyInstanceUID, dataset.SeriesInstanceUID = study_uid, series_uid
            dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = dicom.new_uid()
            shares[-1].append(folder / f"{sender}-{number}.dcm")
            dataset.save_as(shares[-1][-1], enforce_file_format=True)
    os.sync()
    return shares


def seconds_to_send(shares, port, is_done):
    started = time.perf_counter()
    command, environment = (
        [program("storescu"), "-aec", "THYRAD", HOST, str(port)],
        os.environ | {"TCP_NODELAY": "1"},
    )
    for sender in [subprocess.Popen(command + share, env=environment) for share in shares]:
        assert sender.wait() == 0
    wait_for(is_done, every_s=0.002)
    return time.perf_counter() - started


def compare(datasets, senders, rounds, folder, thyrad, orthanc):
    (listener,) = thyrad.pids("listener")
    receivers = {
        "thyrad": (thyrad.port, listener, lambda: not thyrad.store.spool.unindexed()),
        "Orthanc": (orthanc.dicom_port, orthanc.process.pid, lambda: True),
    }
    seconds, cpu = {name: [] for name in receivers}, dict.fromkeys(receivers, 0.0)
    for _ in range(rounds):
        shares = write_round(datasets, folder, senders)
        for name, (port, pid, is_done) in receivers.items():
            before = cpu_s(pid)
            seconds[name].append(seconds_to_send(shares, port, is_done))
            cpu[name] += cpu_s(pid) - before
    rates = {name: len(datasets) / statistics.median(seconds[name]) for name in receivers}
    figures = (
        f"{n} {rates[n]:5.0f}/s ({1000 * cpu[n] / rounds / len(datasets):.2f} ms CPU each)" for n in rates
    )
    return f"{', '.join(figures)}: {rates['thyrad'] / rates['Orthanc']:.1f} times"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--slices", type=int, default=544)
    parser.add_argument("--frames", type=int, default=200)
    arguments = parser.parse_args()
    kinds = {
        "PET slices": pet_slices(arguments.slices),
        "ultrasound frames": ultrasound_frames(arguments.frames),
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        Thyrad(Path(folder, "thyrad"), roles=["listener"]) as thyrad,
        Orthanc(Path(folder, "orthanc"), SyncStorageArea=True) as orthanc,
    ):
        for kind, datasets in kinds.items():
            for senders in (1, 4):
                result = compare(datasets, senders, arguments.rounds, Path(folder), thyrad, orthanc)
                print(f"{kind}, {senders} sending".ljust(30), result)
        print(f"The listener's peak memory: {memory_mb(*thyrad.pids('listener'), 'VmHWM'):.0f} MB")


if __name__ == "__main__":
    main()
