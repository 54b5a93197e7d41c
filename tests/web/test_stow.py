import pydicom
import pytest
from dicomweb_client import DICOMwebClient
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from tests.support.sending import encoded, phantom_study
from tests.support.servers import Orthanc
from tests.support.web import caller, multipart, stow
from thyrad_service.demo import dicom
from thyrad_service.store.tables import InstanceRow, StudyRow
from thyrad_service.web.multipart import BrokenBody, parts
from thyrad_service.web.roles import Role


@pytest.fixture(scope="module")
def store(web_alone):
    with web_alone() as store:
        yield store


@pytest.fixture(scope="module")
def sender(store):
    return caller(store, "pacs", Role.SENDER)


def kept(store, dataset):
    query = select(InstanceRow).join(StudyRow).where(StudyRow.uid == dataset.StudyInstanceUID)
    with store.read() as db:
        return {row.sop_instance_uid: store.spool.root / row.path for row in db.scalars(query)}


def left_in_inbox(store):
    return [path for path in store.spool.inbox.iterdir() if path.stat().st_size]


def test_dicomweb_client_stores_a_study(store, sender):
    objects = phantom_study()
    client = DICOMwebClient(
        f"{sender.base_url}/dicomweb", headers={"Authorization": sender.headers["Authorization"]}
    )
    answer = client.store_instances(objects, objects[0].StudyInstanceUID)
    assert [i.ReferencedSOPInstanceUID for i in answer.ReferencedSOPSequence] == [
        d.SOPInstanceUID for d in objects
    ]
    assert [pydicom.dcmread(kept(store, d)[d.SOPInstanceUID]).PixelData for d in objects] == [
        d.PixelData for d in objects
    ]


def test_orthanc_forwards_a_study(store, sender, tmp_path):
    objects = phantom_study()
    server = {
        "Url": f"{sender.base_url}/dicomweb/",
        "HttpHeaders": {"Authorization": sender.headers["Authorization"]},
    }
    with Orthanc(tmp_path / "pacs", dicomweb=True, DicomWeb={"Servers": {"thyrad": server}}) as pacs:
        resources = pacs.upload(dicom.save(objects, tmp_path))
        pacs.call("POST", "/dicom-web/servers/thyrad/stow", json={"Resources": resources})
    assert kept(store, objects[0]).keys() == {d.SOPInstanceUID for d in objects}


def test_an_object_may_be_larger_than_any_other_request(store, sender):
    image, _ = phantom_study()
    image.Rows, image.Columns, image.PixelData = 2048, 2048, bytes(2048 * 2048)
    assert stow(sender, [image]).status_code == 200
    assert kept(store, image)[image.SOPInstanceUID].read_bytes() == encoded(image)


def test_a_part_that_is_not_dicom_fails_alone(store, sender):
    image, _ = phantom_study()
    answer = stow(sender, multipart([b"not DICOM", encoded(image)]))
    assert answer.status_code == 202
    assert pydicom.Dataset.from_json(answer.json()).FailedSOPSequence[0].FailureReason == 0xC000
    assert len(kept(store, image)) == 1


def test_an_object_of_another_study_than_the_address_names_is_refused(store, sender):
    image, _ = phantom_study()
    assert stow(sender, [image], "/dicomweb/studies/1.2.3").status_code == 409
    assert (kept(store, image), left_in_inbox(store)) == ({}, [])


def test_an_upload_that_is_cut_off_leaves_nothing(store, sender):
    image, _ = phantom_study()
    assert stow(sender, multipart([encoded(image)])[:-500]).status_code == 400
    assert (kept(store, image), left_in_inbox(store)) == ({}, [])


@pytest.mark.parametrize(
    ("content_type", "status"),
    [
        ("application/dicom", 415),
        ('multipart/related; type="application/dicom+json"; boundary=edge', 415),
        ("multipart/related; type=application/dicom", 400),
    ],
)
def test_other_bodies_are_refused(sender, content_type, status):
    answer = sender.post(
        "/dicomweb/studies", content=multipart([b"x"]), headers={"Content-Type": content_type}
    )
    assert answer.status_code == status


_FILES = st.lists(st.lists(st.sampled_from([b"\r\n", b"--", b"edg", b"\0", b"x"])).map(b"".join), min_size=1)


@given(_FILES, st.integers(1, 50), st.data())
def test_parts_come_whole_however_the_body_is_chunked_or_not_at_all(files, size, data):
    def read(body):
        return [
            b"".join(part)
            for part in parts((body[at : at + size] for at in range(0, len(body), size)), b"edge")
        ]

    body = multipart(files)
    assert read(body) == files
    with pytest.raises(BrokenBody):
        read(body[: data.draw(st.integers(0, len(body) - len(b"--\r\n")))])
