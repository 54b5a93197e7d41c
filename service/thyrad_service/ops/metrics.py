"""Prometheus metrics. All are read from the database when asked for, so any web part speaks for all parts."""

import datetime as dt
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from thyrad import __version__
from thyrad_service import readiness
from thyrad_service.broker import BrokerUnavailable
from thyrad_service.store import Store, Unavailable
from thyrad_service.store.columns import now
from thyrad_service.store.tables import AuditRow, JobRow, OutboxRow, State, StudyRow


@dataclass(frozen=True)
class Metrics:
    store: Store

    def collect(self) -> Iterator[Metric]:
        store = self.store
        yield InfoMetricFamily("thyrad", "The release.", {"version": __version__})
        yield _gauge("ready", "Whether a study sent now would be scored.", not readiness.problems(store))
        yield _gauge("disk_free_bytes", "Room in the data folder.", shutil.disk_usage(store.spool.root).free)
        yield _gauge(
            "inbox_objects", "Objects acknowledged and not yet indexed.", len(store.spool.unindexed())
        )
        up = {"broker": 1, "database": 1}
        try:
            yield _gauge("broker_messages", "Messages that no worker has taken.", store.broker.backlog())
        except BrokerUnavailable:
            up["broker"] = 0
        try:
            yield from self._from_database()
        except Unavailable:
            up["database"] = 0
        yield _gauges("reachable", "Whether it answers.", "backend", up)

    def _from_database(self) -> Iterator[Metric]:
        roles = Counter({readiness.LISTENER: 0, readiness.WORKER: 0})
        roles.update(part.role for part in readiness.living_parts(self.store))
        yield _gauges("parts", "Processes that are ready for work.", "role", roles)
        with self.store.read() as db:
            states = dict(db.execute(select(StudyRow.state, func.count()).group_by(StudyRow.state)).all())
            yield _gauges("studies", "Studies stored.", "state", {s.value: states.get(s, 0) for s in State})
            waiting = select(func.count(), func.min(JobRow.not_before)).where(JobRow.due_at.is_not(None))
            count, since = db.execute(waiting).one()
            yield _gauge("jobs", "Studies that wait for a worker, or have one.", count)
            yield _gauge("job_wait_seconds", "How long the oldest of them has waited.", _age_s(since))
            yield from self._outbox(db)
            events = CounterMetricFamily("thyrad_events", "Events in the audit trail.", labels=["action"])
            for action, count in db.execute(select(AuditRow.action, func.count()).group_by(AuditRow.action)):
                events.add_metric([action], count)
            yield events

    def _outbox(self, db: Session) -> Iterator[Metric]:
        counts = dict.fromkeys(self.store.settings.recipients, 0)
        ages = dict.fromkeys(counts, 0.0)
        query = select(OutboxRow.destination, func.count(), func.min(OutboxRow.created_at))
        for name, count, since in db.execute(query.group_by(OutboxRow.destination)):
            counts[name], ages[name] = count, _age_s(since)
        yield _gauges("outbox_objects", "Reports and key images not yet delivered.", "destination", counts)
        yield _gauges("outbox_wait_seconds", "How long the oldest of them has waited.", "destination", ages)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"thyrad_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"thyrad_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _age_s(since: dt.datetime | None) -> float:
    return max((now() - since).total_seconds(), 0) if since else 0
