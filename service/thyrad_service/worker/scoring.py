"""One try at one study: read, assess, report, illustrate."""

import logging
import time
from collections.abc import Collection, Mapping
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from thyrad.assessment import Assessment
from thyrad.errors import InputError
from thyrad.imaging import Instance
from thyrad.study import SkipKind, Skipped, Study
from thyrad_service.logs import describe
from thyrad_service.pipeline import Edits, Scorer, load_study
from thyrad_service.store import Store, Unavailable
from thyrad_service.store.holds import contests
from thyrad_service.store.inputs import edits_of, instances_by_id
from thyrad_service.store.outbox import latest_report, post
from thyrad_service.store.studies import lock_study
from thyrad_service.store.tables import HoldRow, InstanceRow, KeyImageRow, ReportRow, Standing, StudyRow
from thyrad_service.worker import conflicts, jobs, outcome, reports

log = logging.getLogger(__name__)


class Attempt:
    def __init__(self, store: Store, scorer: Scorer, lease: jobs.Lease) -> None:
        self._store, self._scorer, self._lease = store, scorer, lease

    def run(self) -> None:
        """Raises only `Unavailable`, after which the lease lapses and the sweep takes over."""
        started = time.perf_counter()
        try:
            study = self._score()
        except jobs.Superseded:
            jobs.give_back(self._store, self._lease)
        except Unavailable:
            raise
        except Exception as error:  # one study must not take the worker with it
            log.exception("A try at a study failed", extra={"study": self._lease.study_id})
            jobs.give_back(self._store, self._lease, describe(error))
        else:
            took_ms = round(1000 * (time.perf_counter() - started))
            fields = {"study": study.id, "revision": study.revision, "state": study.state, "took_ms": took_ms}
            log.info("A study was assessed", extra=fields)

    def _score(self) -> StudyRow:
        holds = self._settle_rivals()
        with self._store.read() as db:
            study = db.get_one(StudyRow, self._lease.study_id)
            by_id = instances_by_id(db, self._store.spool, study)
            instances = {instance.sop_instance_uid: instance for instance in by_id.values()}
            db.expunge(study)  # this session only reads
            outcome.identify(study, instances.values())
            edits = edits_of(db, study, self._scorer.options)
            damaged = _damaged(db, study, instances)
            latest = latest_report(db, study)
        if holds := holds or conflicts.patient_holds(by_id):
            with jobs.holding(self._store, self._lease) as (db, study):
                conflicts.hold(db, study, holds)
                study.scored_revision = study.revision
                jobs.finish(db, study)
            return study

        assessment = self._assess(study.uid, instances, edits, damaged)
        source = reports.source_of(assessment, instances) if instances else None
        new = reports.next_report(assessment, source, latest) if source else None
        report = new or latest
        with jobs.holding(self._store, self._lease) as (db, study):
            conflicts.hold(db, study, [])
            outcome.identify(study, instances.values())
            outcome.store_assessment(db, study, assessment, self._store.settings)
            if new:
                outcome.store_report(db, study, new, self._store.settings)
            outcome.show_state(db, study, assessment, report)
            study.scored_revision = study.revision
            if report is None or report.illustrated:
                jobs.finish(db, study)
                return study
        self._illustrate(assessment, instances, report)
        return study

    def _settle_rivals(self) -> list[HoldRow]:
        with self._store.read() as db:
            study = db.get_one(StudyRow, self._lease.study_id)
            groups = contests(db, study)
        if not self._store.spool.folder(study.uid).is_dir():
            raise InputError("the study's files are not in this worker's data folder")
        verdicts = conflicts.judge(self._store.spool, groups)
        if verdicts.repeats or verdicts.admitted:
            with jobs.holding(self._store, self._lease) as (db, _):
                conflicts.enact(db, verdicts)
            for row in verdicts.repeats:
                (self._store.spool.root / row.path).unlink(missing_ok=True)
        return verdicts.holds

    def _assess(
        self, study_uid: str, instances: Mapping[str, Instance], edits: Edits, damaged: list[Skipped]
    ) -> Assessment:
        options = self._scorer.options
        study = load_study(list(instances.values()), edits, options) if instances else Study(uid=study_uid)
        # Spare the models a study that has moved on, as one does while its slices are still coming.
        with self._store.read() as db:
            revision = db.scalar(select(StudyRow.revision).filter_by(id=self._lease.study_id))
        if revision != self._lease.revision:
            with self._store.write() as db:
                if row := lock_study(db, self._lease.study_id):
                    outcome.store_awaited(db, row, study.skipped)
            raise jobs.Superseded
        return self._scorer.assess(replace(study, skipped=(*study.skipped, *damaged)))

    def _illustrate(
        self, assessment: Assessment, instances: Mapping[str, Instance], report: ReportRow
    ) -> None:
        """The report is on its way by now. The job stays until this is done, so a crash loses no picture."""
        images: list[KeyImageRow] = []
        try:
            images += reports.key_images(self._store.spool, assessment, instances, report)
        except Exception:  # the report stands without its pictures
            log.exception("A key image could not be made", extra={"study": self._lease.study_id})
        try:
            with jobs.holding(self._store, self._lease) as (db, study):
                db.get_one(ReportRow, report.id).illustrated = True
                db.add_all(images)
                db.flush()
                for image in images if report.posted else ():
                    post(db, report, self._store.settings.recipients, image.id)
                jobs.finish(db, study)
        except jobs.Superseded:
            for image in images:
                (self._store.spool.root / image.path).unlink(missing_ok=True)
            raise


def _damaged(db: Session, study: StudyRow, whole: Collection[str]) -> list[Skipped]:
    rows = (
        select(InstanceRow).filter_by(study_id=study.id, standing=Standing.DAMAGED).order_by(InstanceRow.id)
    )
    return [
        Skipped(SkipKind.REFUSED, "A damaged object", row.record["damage"], row.sop_instance_uid or None)
        for row in db.scalars(rows)
        if row.sop_instance_uid not in whole
    ]
