"""Damaged and oversized input, read in a process of its own under a cap on memory and processor time.

`python -m tests.support.damage JOB FOLDER` prints, as JSON, what became of each input.
"""

import collections
import json
import random
import resource
import struct
import sys
import warnings
from pathlib import Path

from thyrad.errors import InputError
from thyrad.imaging import Instance, content_digest, find_instances, read_study

SPARE_MEMORY_BYTES = 600 * 2**20
CPU_SECONDS = 60  # only a hang reaches this


def cap():
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)


def reasons(folder):
    """For each study in a folder of its own: why it was refused, or the kinds of its views."""
    outcomes = {}
    for case in sorted(folder.iterdir()):
        found = find_instances([case])
        studies = [read_study(instances, all_segments=True) for instances in found.studies.values()]
        outcomes[case.name] = [
            *(reason for _, reason in found.rejected),
            *(skipped.reason for study in studies for skipped in study.skipped),
            *(view.kind for study in studies for nodule in study.nodules for view in nodule.views),
        ]
    return outcomes


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 6])):
        at = chance.randrange(min(len(data), chance.choice([1500, 4000, len(data)])))
        match chance.randrange(5):
            case 0:
                data[at] ^= 1 << chance.randrange(8)
            case 1:
                data[at] = chance.choice(b"0123456789-.e\\ ")
            case 2:
                data[at : at + 2] = struct.pack("<H", chance.choice([0, 1, 3, 0x7FFF, 0xFFFF]))
            case 3:
                data[at : at + 4] = chance.choice([b"\xff" * 4, b"9e99", b"nan ", b"\0" * 4])
            case _:
                data[at] = chance.randrange(256)
    return bytes(data)


def mutations(folder, rounds="120"):
    """Damage one object of each study at a time. Anything but an `InputError` ends the process."""
    outcomes = collections.Counter()
    for case in sorted(folder.iterdir()):
        paths = sorted(case.iterdir())
        whole = [Instance.read(path) for path in paths]
        for seed in range(int(rounds)):
            chance = random.Random(f"{case.name} {seed}")
            target = chance.choice([len(paths) // 2 - 1, len(paths) - 1])
            try:
                broken = Instance.from_bytes(damaged(paths[target].read_bytes(), chance))
            except InputError:
                outcomes["rejected"] += 1
                continue
            study = read_study([*whole[:target], broken, *whole[target + 1 :]], all_segments=True)
            assert not any("unexpected" in skipped.reason for skipped in study.skipped), (case.name, seed)
            outcomes["read" if study.nodules else "skipped"] += 1
            try:
                content_digest(broken)
            except InputError:
                outcomes["undigested"] += 1
    return outcomes


if __name__ == "__main__":
    job, folder, *options = sys.argv[1:]
    warnings.simplefilter("ignore")
    cap()
    print(json.dumps({"reasons": reasons, "mutations": mutations}[job](Path(folder), *options)))
