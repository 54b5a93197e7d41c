"""Real pictures go from Orthanc, through Redis and a prefork worker, and come back as reports."""

import csv
import json

import numpy as np
import pytest
import redis
import requests
from PIL import Image, ImageDraw

from tests.support.outside import data
from tests.support.reports import dciodvfy_errors, dsrdump_errors
from tests.support.sending import encoded, phantom_study, picture, second_nodule, send
from tests.support.servers import Orthanc, Redis, Thyrad, is_running
from thyrad.codes import Code
from thyrad.measurements import Quantity
from thyrad.serialise import study_json
from thyrad_service.demo import dicom, phantoms
from thyrad_service.listener.recording import ingest
from thyrad_service.store.tables import InstanceRow, State
from thyrad_sr import read_report

PATIENT = {"patient_name": "Quaranta^Ysolde", "patient_id": "ZX90417", "accession": "ACC55123"}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("orthanc"), dicomweb=True) as server:
        yield server


@pytest.fixture(scope="module")
def thyrad(request, tmp_path_factory, orthanc, broker):
    settings = {"pacs": orthanc.address, "log_level": "debug"}
    if getattr(request, "param", "scaled") == "scaled":
        database = request.getfixturevalue("postgres").new_database()
        settings |= {"broker_url": broker.url, "database_url": database}
    fetching = {"fetch_from": orthanc.address, "fetch_after_s": 1}
    with Thyrad(tmp_path_factory.mktemp("thyrad"), **settings, **fetching) as server:
        orthanc.introduce(server)
        yield server


def tn5000(count):
    with data("tn5000/index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "val"][:count]
    for row in rows:
        pixels = np.asarray(Image.open(data("tn5000") / row["image"]).convert("L"))
        mask = np.zeros(pixels.shape, bool)
        mask[int(row["ymin"]) : int(row["ymax"]), int(row["xmin"]) : int(row["xmax"])] = True
        yield pixels, mask


def ddti(count):
    for name, outlines in list(json.loads(data("ddti-outlines/outlines.json").read_text()).items())[:count]:
        image = Image.open(data("ddti-outlines") / name).convert("L")
        mask = Image.new("1", image.size)
        ImageDraw.Draw(mask).polygon([tuple(point) for point in outlines[0]], fill=1)
        yield np.asarray(image), np.asarray(mask)


def at_rest(thyrad, study_uid):
    thyrad.study_in(study_uid, State.REPORTED)
    thyrad.wait_for(thyrad.is_at_rest)
    return thyrad.study(study_uid)


@pytest.mark.parametrize("source", [tn5000, ddti])
def test_real_pictures_come_back_as_valid_reports(source, thyrad, orthanc, tmp_path):
    for pixels, mask in source(3):
        exam = dicom.Exam(phantom=False, **PATIENT)
        image = dicom.ultrasound(exam, pixels, 0.08)
        orthanc.forward(dicom.save([image, dicom.segmentation(image, dicom.Segment(mask))], tmp_path), thyrad)
        at_rest(thyrad, exam.study_uid)

        (report,) = orthanc.reports(exam.study_uid)
        assert (report.PatientName, report.PatientID) == (exam.patient_name, exam.patient_id)
        (nodule,) = study_json(read_report(report))["nodules"]
        assert nodule["views"][0]["sop_instance_uid"] == image.SOPInstanceUID
        assert nodule["measurements"][Quantity.MAX_DIAMETER_MM] >= 0.08 * mask.any(axis=0).sum() - 0.2
        assert 0 < nodule["results"]["bmode_malignancy"]["probabilities"]["malignant"] < 1
        assert nodule["results"]["bethesda_forecast"]["status"] == "scored"
        assert len(orthanc.instances(exam.study_uid, "OT")) == 1
    (path,) = dicom.save([report], tmp_path)
    assert not dciodvfy_errors(path)
    assert not dsrdump_errors(path)


def test_each_kind_of_bad_input_gets_a_state_and_a_reason_while_others_carry_on(thyrad):
    drawn = picture(0)

    def study(spacing_mm=drawn.spacing_mm, **segment):
        image = dicom.ultrasound(dicom.Exam(**PATIENT), drawn.pixels, spacing_mm)
        return image, dicom.segmentation(image, dicom.Segment(**{"mask": drawn.mask} | segment))

    truncated, short, orphan, good = study(), study(), study(), study()
    empty = study(mask=np.zeros_like(drawn.mask))
    liver = study(label="Liver", finding=Code("10200004", "SCT", "Liver"))
    uncalibrated = study(spacing_mm=None)
    short[0].PixelData = short[0].PixelData[:1000]
    ingest(thyrad.store, [encoded(truncated[0])[:-5000]], sender="test")
    assert set(send(thyrad.port, truncated[1], *short, orphan[1], *empty, *liver, *uncalibrated, *good)) == {
        0
    }

    for objects, state, word in [
        (truncated, State.WAITING, "truncated"),
        (short, State.NOT_SCORED, "truncated"),
        (orphan, State.WAITING, "image"),
        (empty, State.NOT_SCORED, "empty"),
        (liver, State.NOT_SCORED, "liver"),
        (uncalibrated, State.REPORTED, "calibrat"),
        (good, State.REPORTED, "delivered"),
    ]:
        uid = objects[0].StudyInstanceUID
        thyrad.wait_for(lambda uid=uid: (s := thyrad.study(uid)) and s.revision == s.scored_revision)
        assert word in thyrad.study_in(uid, state).reason.lower()

    assert send(thyrad.port, truncated[0]) == [0]
    assert "truncated" not in thyrad.study_in(truncated[0].StudyInstanceUID, State.REPORTED).reason


@pytest.mark.parametrize("thyrad", ["embedded", "scaled"], indirect=True)
def test_a_pacs_that_forwards_everything_back_causes_no_loop(thyrad, orthanc, tmp_path):
    image, seg = phantom_study(**PATIENT)
    orthanc.forward(dicom.save([image, seg], tmp_path), thyrad)
    before = at_rest(thyrad, image.StudyInstanceUID)

    ours = orthanc.reports(before.uid) + orthanc.instances(before.uid, "OT")
    for dataset in ours:  # as a PACS may
        dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = dicom.new_uid()
    marker, _ = phantom_study()
    orthanc.forward(dicom.save([*ours, image, seg, marker], tmp_path), thyrad)
    thyrad.study_in(marker.StudyInstanceUID, State.WAITING)

    assert len(ours) == 2
    assert thyrad.study(before.uid).revision == before.revision
    assert thyrad.count(InstanceRow, study_id=before.id) == 2


def test_a_second_nodule_brings_a_report_that_names_its_predecessor(thyrad, orthanc):
    image, seg = phantom_study(**PATIENT)
    send(thyrad.port, seg)
    thyrad.study_in(image.StudyInstanceUID, State.WAITING)
    send(thyrad.port, image)
    uid = at_rest(thyrad, image.StudyInstanceUID).uid
    send(thyrad.port, second_nodule(image))

    first, second = thyrad.wait_for(lambda: len(reports := orthanc.reports(uid)) == 2 and reports)
    named = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert named.ReferencedSOPInstanceUID == first.SOPInstanceUID
    (kept,) = read_report(first).nodules
    assert kept.id in [nodule.id for nodule in read_report(second).nodules]


def test_missing_slices_are_fetched_by_c_move(thyrad, orthanc, tmp_path):
    drawn = phantoms.pet(phantoms.Lesion(size_mm=20), 0)
    slices = dicom.pet_series(dicom.Exam(**PATIENT), drawn.pixels, (drawn.spacing_mm,) * 3)
    orthanc.upload(dicom.save(slices, tmp_path))
    send(thyrad.port, dicom.segmentation(slices, dicom.Segment(drawn.mask)))

    (report,) = orthanc.reports(at_rest(thyrad, slices[0].StudyInstanceUID).uid)
    (nodule,) = read_report(report).nodules
    assert nodule.measurements[Quantity.SUV_MAX] == pytest.approx(drawn.pixels[drawn.mask].max(), rel=0.01)


def test_reports_wait_out_a_pacs_outage_and_a_restart(thyrad, orthanc):
    orthanc.kill()
    image, seg = phantom_study(**PATIENT)
    send(thyrad.port, image, seg)
    uid = image.StudyInstanceUID
    thyrad.wait_for(lambda: "cannot be reached" in thyrad.study_in(uid, State.DELIVERING).reason)

    family = thyrad.family()
    thyrad.kill()
    thyrad.wait_for(lambda: not any(map(is_running, family)))
    orthanc.start()
    thyrad.start()
    assert len(orthanc.reports(at_rest(thyrad, uid).uid)) == 1


def test_neither_the_log_nor_redis_sees_a_patient(thyrad, broker):
    with redis.Redis.from_url(broker.url, socket_timeout=60).monitor() as monitor:
        image, seg = phantom_study(**PATIENT)
        with pytest.warns(UserWarning, match="exceeds the maximum"):  # the service's pydicom says so too
            image.StudyID = "Quaranta ZX90417, in a field too short for it"
        send(thyrad.port, image, seg)
        at_rest(thyrad, image.StudyInstanceUID)
        redis.Redis.from_url(broker.url).echo("done")
        commands = "\n".join(iter(lambda: monitor.next_command()["command"], "ECHO done"))

    assert "thyrad.score" in commands
    assert all(json.loads(line)["event"] for line in thyrad.log.splitlines())
    for secret in ("Quaranta", "ZX90417", "ACC55123"):
        assert secret not in commands + thyrad.log


def test_readyz_follows_the_broker(thyrad, broker):
    def status():
        return requests.get(f"{thyrad.url}/readyz", timeout=60).status_code

    assert status() == 200
    broker.kill()
    image, seg = phantom_study()
    assert send(thyrad.port, image, seg) == [0, 0]
    assert status() == 503
    broker.start()
    at_rest(thyrad, image.StudyInstanceUID)
    assert status() == 200


def test_sigterm_stops_every_part_cleanly(thyrad):
    family = thyrad.family()
    logged = len(thyrad.log)
    thyrad.stop()
    assert thyrad.process.returncode == 0
    assert len(family) >= 4
    assert not any(map(is_running, family))
    assert {json.loads(line)["level"] for line in thyrad.log[logged:].splitlines()} <= {"debug", "info"}
