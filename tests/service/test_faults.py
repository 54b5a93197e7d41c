"""Processes die, on the embedded default and on PostgreSQL with Redis."""

import pytest

from benchmarks import faults
from tests.support.sending import phantom_study, send
from tests.support.servers import Thyrad, backend
from thyrad.registry import discover
from thyrad_service.store.studies import lock_study, revise
from thyrad_service.store.tables import State

both_backends = pytest.mark.parametrize("scaled", [False, True], ids=["embedded", "scaled"])

POISON = """
import os, signal, time
from pathlib import Path
from thyrad.plugin import Plugin
from thyrad.results import NotScored

class Poison(Plugin):
    name, title, version = "poison", "Poison", "1"

    def score(self, case):
        if not Path(__file__).with_name("cured").exists():
            if case.facts.age == 66:
                os.kill(os.getpid(), signal.SIGKILL)
            if case.facts.age == 77:
                time.sleep(3600)
        return NotScored("It is only a test.")
"""


@both_backends
def test_every_acknowledged_study_ends_with_one_right_chain_of_reports(scaled, tmp_path):
    plan = faults.Plan(studies=14, senders=3, faults=7 if scaled else 6, every_s=0.6, seed=1)
    outcome = faults.run(tmp_path, plan, scaled=scaled, lease_s=3)
    assert outcome.wrong == []
    assert len(outcome.faults) == plan.faults  # one of every kind


@both_backends
def test_a_study_that_kills_or_hangs_its_worker_is_set_aside_until_retried(scaled, tmp_path):
    (tmp_path / "poison.py").write_text(POISON)
    (package := tmp_path / "poison-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: poison\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[thyrad.plugins]\npoison = poison:Poison\n")
    settings = {
        "environment": {"PYTHONPATH": str(tmp_path)},
        "disabled_plugins": [plugin.name for plugin in discover().plugins],
        "key_images": False,
        "lease_s": 1,
        "max_attempts": 2,
        "job_timeout_s": 4,
        "workers": 2,
    }
    killer, sleeper, healthy = phantom_study(age=66), phantom_study(age=77), phantom_study()
    with (
        backend(tmp_path, scaled=scaled) as (urls, _),
        Thyrad(tmp_path / "thyrad", roles=["listener", "worker"], **settings, **urls) as thyrad,
    ):
        send(thyrad.port, *killer, *sleeper, *healthy)
        thyrad.study_in(healthy[0].StudyInstanceUID, State.SCORED)
        for image, _ in (killer, sleeper):
            reason = thyrad.study_in(image.StudyInstanceUID, State.FAILED).reason
            assert "after 2 tries" in reason
            assert "died or ran out of time" in reason

        (tmp_path / "cured").touch()
        with thyrad.store.write() as db:
            revise(db, lock_study(db, killer[0].StudyInstanceUID))
        thyrad.study_in(killer[0].StudyInstanceUID, State.SCORED)
