"""Writing a study's next report, and its key images."""

import hashlib
from collections.abc import Iterator, Mapping

from pydicom.uid import ComprehensiveSRStorage, generate_uid

from thyrad.assessment import Assessment
from thyrad.imaging import Instance, frame_image
from thyrad.serialise import study_json
from thyrad.views import InstanceRef
from thyrad_service.store.columns import now
from thyrad_service.store.spool import Spool
from thyrad_service.store.tables import KeyImageRow, ReportRow
from thyrad_sr import Uids, key_image, report_digest, report_text, write_report


def source_of(assessment: Assessment, instances: Mapping[str, Instance]) -> Instance:
    """The object from which a report takes its patient and study: an image, since tools write less."""
    images = (view.image.sop_instance_uid for nodule in assessment.nodules for view in nodule.views)
    return instances[next(images, next(iter(instances)))]


def next_report(assessment: Assessment, source: Instance, latest: ReportRow | None) -> ReportRow | None:
    """None if the latest report says the same of the same patient, or there is nothing to say or unsay."""
    if latest is None and not assessment.nodules:
        return None
    patient = (source.patient.id, source.patient.issuer, source.patient.name, source.birth_date)
    digest = hashlib.sha256(f"{report_digest(assessment)} {patient}".encode()).hexdigest()
    if latest and latest.digest == digest:
        return None
    # A series for each: many viewers show only a series' first report.
    uids = Uids(generate_uid(None), generate_uid(None))
    number, time = latest.number + 1 if latest else 1, now()
    predecessor = (
        InstanceRef(latest.series_uid, ComprehensiveSRStorage, latest.sop_instance_uid) if latest else None
    )
    return ReportRow(
        number=number,
        sop_instance_uid=uids.instance,
        series_uid=uids.series,
        digest=digest,
        created_at=time,
        text=report_text(assessment),
        study_json=study_json(assessment),
        dicom=write_report(
            assessment, source.header, uids=uids, time=time, predecessor=predecessor, number=number
        ),
    )


def key_images(
    spool: Spool, assessment: Assessment, instances: Mapping[str, Instance], report: ReportRow
) -> Iterator[KeyImageRow]:
    """One for each nodule that the report describes, stored in the spool."""
    series_uid = generate_uid(None)
    nodules = [nodule for nodule in assessment.nodules if nodule.highlighted and nodule.views]
    for number, nodule in enumerate(nodules, start=1):
        view, uids = nodule.views[0], Uids(series_uid, generate_uid(None))
        image = instances[view.image.sop_instance_uid]
        picture = frame_image(image, view.frame)
        content = key_image(
            nodule, view, picture, image.header, uids=uids, time=report.created_at, number=number
        )
        path = spool.keep(content, assessment.study_uid)
        yield KeyImageRow(report_id=report.id, nodule_id=nodule.id, sop_instance_uid=uids.instance, path=path)
