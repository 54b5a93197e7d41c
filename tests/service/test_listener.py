"""The listener as a process of its own, met by DCMTK, by pynetdicom and by bare sockets."""

import socket
import struct
import subprocess
import sys

import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE, build_context, evt
from sqlalchemy import select

from tests.support.outside import data, program
from tests.support.sending import (
    Authority,
    association,
    phantom_study,
    send,
    send_together,
    storescu,
    write_clip,
)
from tests.support.servers import HOST, Thyrad, backend, memory_mb
from thyrad.imaging import Instance, same_content
from thyrad_service.demo import dicom
from thyrad_service.store.tables import InstanceRow, JobRow, State

ALLOWED = ["SCANNER@127.0.0.1", "STORESCU@127.0.0.0/8", "ECHOSCU@127.0.0.1", "ELSEWHERE@127.0.0.2"]
CALL_THYRAD = ("-aec", "THYRAD")


@pytest.fixture(scope="module", params=[False, True], ids=["embedded", "scaled"])
def listener(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("listener")
    with (
        backend(folder, scaled=request.param) as (urls, _),
        Thyrad(folder / "thyrad", roles=["listener"], allowed_callers=ALLOWED, **urls) as server,
    ):
        yield server


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("tls") / "hospital")


@pytest.fixture(scope="module", params=[False, True], ids=["embedded", "scaled"])
def strict(request, tmp_path_factory, authority):
    settings = {"dicom_tls": True, "idle_timeout_s": 2, **authority.settings}
    folder = tmp_path_factory.mktemp("strict")
    with (
        backend(folder, scaled=request.param) as (urls, _),
        Thyrad(folder / "thyrad", roles=["listener"], **settings, **urls) as server,
    ):
        yield server


def stored(listener, dataset):
    listener.wait_for(lambda: not listener.store.spool.unindexed())
    with listener.store.read() as db:
        paths = db.scalars(select(InstanceRow.path).filter_by(sop_instance_uid=dataset.SOPInstanceUID))
        return [listener.store.spool.root / path for path in paths]


def conversation(port, dataset, **options):
    """The PDUs in which pynetdicom sends an object: the request, the command, the data, the release."""
    sent = []
    with association(
        port, [dataset], handlers=[(evt.EVT_DATA_SENT, lambda e: sent.append(e.data))], **options
    ) as made:
        made.send_c_store(dataset)
    return sent


def rejection(port, **options):
    """Result, source and reason, from the bytes: pynetdicom may take a quick rejection for a failure."""
    received = []
    with association(port, handlers=[(evt.EVT_DATA_RECV, lambda e: received.append(e.data))], **options):
        return tuple(received[0][7:]) if received[0][0] == 3 else None


def read_to_the_end(connection):
    received = b""
    while chunk := connection.recv(65536):
        received += chunk
    return received


def test_dcmtk_gets_an_echo(listener):
    subprocess.run([program("echoscu"), *CALL_THYRAD, HOST, str(listener.port)], check=True)


def test_scanners_files_are_stored_as_they_were_sent(listener):
    paths = [p for p in data("ultrasound").glob("*.dcm") if "iu22" not in p.name]  # which DCMTK cannot parse
    for path in paths:
        sent = subprocess.run(
            [program("dcmsend"), "-aet", "SCANNER", *CALL_THYRAD, HOST, str(listener.port), path]
        )
        assert sent.returncode == 0
        original = Instance.read(path)
        copies = stored(listener, pydicom.dcmread(path, specific_tags=["SOPInstanceUID"]))
        assert any(same_content(original, Instance.read(copy)) for copy in copies), path.name
    assert len(paths) >= 10


@pytest.mark.parametrize("options", [[], ["-xi"], ["-xb"], ["-xd"], ["--max-send-pdu", "4096"]], ids=str)
def test_every_way_of_sending_stores_the_same_picture(listener, tmp_path, options):
    image, _ = phantom_study()
    (path,) = dicom.save([image], tmp_path)
    assert storescu(listener.port, *options, path).returncode == 0
    (copy,) = stored(listener, image)
    assert (pydicom.dcmread(copy).pixel_array == image.pixel_array).all()


def test_a_lossless_syntax_is_preferred_and_rejected_contexts_are_logged(listener):
    contexts = [
        build_context(uid.UltrasoundImageStorage, [uid.JPEGBaseline8Bit, uid.ImplicitVRLittleEndian]),
        build_context(uid.UltrasoundImageStorage, [uid.JPEGBaseline8Bit]),
        build_context(uid.UltrasoundImageStorage, ["1.2.3.4.5"]),
        build_context("1.2.840.10008.5.1.4.31"),
    ]
    made = AE("SCANNER").associate(HOST, listener.port, contexts, "THYRAD")
    made.release()
    assert [c.transfer_syntax for c in made.accepted_contexts] == [
        [uid.ImplicitVRLittleEndian],
        [uid.JPEGBaseline8Bit],
    ]
    assert [c.result for c in made.rejected_contexts] == [4, 3]
    assert "1.2.3.4.5" in listener.log
    assert "1.2.840.10008.5.1.4.31" in listener.log


def test_ct_is_acknowledged_and_let_go(listener):
    image, _ = phantom_study()
    image.SOPClassUID = image.file_meta.MediaStorageSOPClassUID = uid.CTImageStorage
    assert send(listener.port, image) == [0]
    assert stored(listener, image) == []


def test_an_object_without_a_study_is_refused_and_the_next_is_taken(listener):
    nameless, good = phantom_study()[0], phantom_study()[0]
    del nameless.StudyInstanceUID
    assert send(listener.port, nameless, good) == [0xC000, 0]


@pytest.mark.parametrize(
    "who",
    [{"caller": "STRANGER"}, {"caller": "ELSEWHERE"}, {"called": "ANOTHER"}, {"called": "ANY-SCP"}],
    ids=str,
)
def test_an_unknown_caller_is_refused(listener, who):
    assert rejection(listener.port, **who) == (1, 1, 7 if "called" in who else 3)


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_uids_shaped_like_paths_stay_inside_the_data_folder(listener):
    image, _ = phantom_study()
    image.StudyInstanceUID, image.SeriesInstanceUID = (
        "../../../../escaped",
        f"{listener.folder}/escaped"[-64:],
    )
    image.SOPInstanceUID = image.file_meta.MediaStorageSOPInstanceUID = "../../escaped"
    assert send(listener.port, image) == [0]
    (copy,) = stored(listener, image)
    assert copy.resolve().is_relative_to(listener.values["data_dir"])
    assert not list(listener.folder.parent.rglob("*escaped*"))


def test_fifty_senders_are_served_at_once(listener):
    studies = [phantom_study() for _ in range(50)]
    assert send_together(listener.port, studies) == [0] * 100
    assert all(len(stored(listener, seg)) == 1 for _, seg in studies)


def test_a_clip_larger_than_the_listeners_memory_is_streamed(listener, tmp_path):
    clip = write_clip(tmp_path / "clip.dcm", 320)
    assert storescu(listener.port, tmp_path / "clip.dcm").returncode == 0
    (copy,) = stored(listener, clip)
    assert copy.stat().st_size > 320 << 20
    assert memory_mb(*listener.pids("listener"), "VmHWM") < 300
    copy.unlink()


def test_an_association_that_stays_open_does_not_hold_its_study_for_ever(listener):
    image, seg = phantom_study()
    with association(listener.port, [image, seg]) as made:
        made.send_c_store(image)
        made.send_c_store(seg)
        study = listener.study_in(image.StudyInstanceUID, State.QUEUED)
        listener.wait_for(lambda: not listener.count(JobRow, study_id=study.id, woken_at=None))
        assert made.is_established


@pytest.mark.parametrize(
    "ending", [b"", struct.pack(">BxL4x", 7, 4), struct.pack(">BxL4x", 5, 4), b"\xff" * 40]
)
def test_an_object_cut_off_over_tls_is_not_kept(strict, authority, ending):
    image, _ = phantom_study()
    request, command, data_set, *_ = conversation(strict.port, image, tls=authority.context())
    other_uid = image.SOPInstanceUID[:-6] + "999999"
    unfinished = bytearray(data_set.replace(image.SOPInstanceUID.encode(), other_uid.encode()))
    unfinished[11] = 0  # no longer the last fragment
    with authority.context().wrap_socket(
        socket.create_connection((HOST, strict.port)), server_hostname=HOST
    ) as tls:
        tls.sendall(request + command + unfinished + ending)
        assert read_to_the_end(tls).endswith(struct.pack(">BxL4x", 7, 4))

    image.SOPInstanceUID = other_uid
    assert stored(strict, image) == []
    assert not any(path.stat().st_size for path in strict.store.spool.inbox.iterdir())


def test_silent_connections_are_dropped(strict, authority):
    with (
        socket.create_connection((HOST, strict.port)) as silent,
        association(strict.port, tls=authority.context()) as idle,
    ):
        assert idle.is_established
        assert read_to_the_end(silent) == b""
        strict.wait_for(lambda: idle.is_aborted)


def test_dcmtk_sends_over_tls_with_its_certificate(strict, authority, tmp_path):
    image, _ = phantom_study()
    tls = ("+tls", authority.key, authority.certificate, "+cf", authority.ca)
    assert storescu(strict.port, *tls, *dicom.save([image], tmp_path)).returncode == 0
    assert len(stored(strict, image)) == 1


def test_with_no_allow_list_the_toolkits_placeholder_may_be_called_but_no_other_title(strict, authority):
    for called, admitted in [("ANY-SCP", True), ("ANOTHER", False)]:
        with association(strict.port, called=called, tls=authority.context()) as made:
            assert made.is_established == admitted


def test_a_wrong_certificate_or_none_is_refused(strict, authority, tmp_path):
    image, _ = phantom_study()
    stranger, paths = Authority(tmp_path / "stranger"), dicom.save([image], tmp_path)
    trusting = ("+cf", authority.ca)
    for options in [("+tls", stranger.key, stranger.certificate, *trusting), ("+tla", *trusting), ()]:
        assert storescu(strict.port, *options, *paths).returncode != 0
    assert stored(strict, image) == []
    strict.wait_for(lambda: "certificate verify failed" in strict.log)


@pytest.mark.parametrize(("role", "setting"), [("listener", "dicom_port"), ("web", "http_port")])
def test_a_port_in_use_ends_serve_with_the_cause(strict, tmp_path, role, setting):
    environment = Thyrad(tmp_path, **{setting: strict.port}).environment
    command = [sys.executable, "-m", "thyrad_service", "serve", "--role", role]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "address already in use" in ended.stderr.lower()


def test_a_full_disk_and_a_full_house_refuse_for_the_time_being(tmp_path):
    image, _ = phantom_study()
    with Thyrad(tmp_path, roles=["listener"], min_free_mb=2**40, max_associations=1) as full:
        with association(full.port, [image]) as first:
            assert [first.send_c_store(image).Status for _ in range(2)] == [0xA700, 0xA700]
            assert rejection(full.port) == (2, 3, 2)
        assert "the disk is full" in full.log
        assert stored(full, image) == []
