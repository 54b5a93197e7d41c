"""The outbox, by C-STORE, with TLS and by STOW-RS; and fetching by WADO-RS."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sqlalchemy import update

from tests.support.sending import Authority, Receiver, phantom_study, second_nodule
from tests.support.servers import HOST, Orthanc
from thyrad_service.delivery import Unreachable, archive_at
from thyrad_service.delivery.courier import Courier, explain_orphans
from thyrad_service.delivery.fetching import fetch_missing
from thyrad_service.demo import dicom
from thyrad_service.store.columns import now
from thyrad_service.store.outbox import resend
from thyrad_service.store.studies import lock_study
from thyrad_service.store.tables import FetchRow, OutboxRow, State


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("orthanc"), dicomweb=True) as server:
        yield server


def deliver(bench, name="pacs"):
    with bench.store.write() as db:
        db.execute(update(OutboxRow).values(due_at=now()))
    Courier(bench.store, name, bench.settings.recipients[name]).deliver(threading.Event())


def test_a_refused_report_holds_back_its_successors_but_no_other_study(bench_with):
    (image, seg), other = phantom_study(), phantom_study()
    uid = image.StudyInstanceUID
    with Receiver(
        status=lambda d: 0xA700 if (d.StudyInstanceUID, d.InstanceNumber) == (uid, 1) else 0
    ) as pacs:
        bench = bench_with(pacs=pacs.address)
        bench.score(image, seg)
        bench.score(second_nodule(image), *other)
        deliver(bench)
        assert {d.StudyInstanceUID for d in pacs.received} == {other[0].StudyInstanceUID}
        assert (bench.study(image).state, bench.study(other[0]).state) == (State.DELIVERING, State.REPORTED)
        assert "0xA700" in bench.study(image).reason

        pacs.status = lambda dataset: 0
        deliver(bench)
        assert [d.Modality for d in pacs.received[2:]] == ["SR", "SR", "OT", "OT", "OT"]
        assert [d.InstanceNumber for d in pacs.of(uid)] == [1, 2]
        assert bench.study(image).reason == "Report 2 has been delivered."


def test_a_refused_key_image_holds_back_no_report(bench_with):
    image, seg = phantom_study()
    with Receiver(status=lambda dataset: 0 if dataset.Modality == "SR" else 0xC000) as pacs:
        bench = bench_with(pacs=pacs.address)
        for objects in ([image, seg], [second_nodule(image)]):
            bench.score(*objects)
            deliver(bench)
        assert len(pacs.received) == 2
        assert bench.study(image).state is State.REPORTED


def test_one_destination_being_down_does_not_stop_another(bench_with):
    image, seg = phantom_study()
    late = Receiver()
    with Receiver() as pacs:
        bench = bench_with(pacs=pacs.address, destinations={"research": late.address})
        bench.score(image, seg)
        with pytest.raises(Unreachable):
            deliver(bench, "research")
        deliver(bench)
    assert "research: it cannot be reached" in bench.study(image).reason
    with late:
        deliver(bench, "research")
    assert late.received == pacs.received
    assert bench.study(image).state is State.REPORTED


def test_a_report_for_a_destination_that_was_removed_says_so(bench_with):
    image, seg = phantom_study()
    bench_with().score(image, seg)
    explain_orphans((bench := bench_with(pacs=None)).store)
    assert "pacs: it is no longer a destination" in bench.study(image).reason


def test_resending_sends_the_same_objects(bench_with):
    with Receiver() as pacs:
        bench = bench_with(pacs=pacs.address)
        study = bench.score(*phantom_study())
        deliver(bench)
        with bench.store.write() as db:
            resend(db, lock_study(db, study.id), bench.settings.recipients)
        deliver(bench)
    assert len(pacs.received) == 4
    assert pacs.received[:2] == pacs.received[2:]


def test_nothing_of_a_held_study_is_sent(bench_with):
    image, seg = phantom_study()
    with Receiver() as pacs:
        bench = bench_with(pacs=pacs.address)
        bench.score(image, seg)
        image.PatientID = "ANOTHER"
        bench.score(image)
        deliver(bench)
    assert pacs.received == []


def test_reports_go_over_tls_only_to_a_trusted_archive(bench_with, tmp_path):
    hospital, stranger = Authority(tmp_path / "hospital"), Authority(tmp_path / "stranger")
    with (
        Receiver(hospital.context(server=True)) as pacs,
        Receiver(stranger.context(server=True, trusting=hospital)) as impostor,
    ):
        misnamed = pacs.address.replace("127.0.0.1", "localhost")
        others = {"impostor": impostor.address, "misnamed": misnamed}
        bench = bench_with(pacs=pacs.address, destinations=others, **hospital.settings)
        bench.score(*phantom_study())
        for name in bench.settings.recipients:
            if name == "pacs":
                deliver(bench)
            else:
                with pytest.raises(Unreachable, match="certificate"):
                    deliver(bench, name)
    assert (len(pacs.received), impostor.received) == (2, [])


def test_images_come_by_wado_and_reports_go_by_stow(bench_with, orthanc, tmp_path):
    bench = bench_with(pacs=orthanc.dicomweb_url, fetch_from=orthanc.dicomweb_url, fetch_after_s=0)
    image, seg = phantom_study()
    bench.score(seg)
    fetch_missing(bench.store)
    assert "404" in bench.study(seg).reason

    orthanc.upload(dicom.save([image], tmp_path))
    with bench.store.write() as db:
        db.execute(update(FetchRow).values(due_at=now()))
    fetch_missing(bench.store)
    bench.work()
    deliver(bench)
    assert [len(orthanc.instances(image.StudyInstanceUID, modality)) for modality in ("SR", "OT")] == [1, 1]
    assert (bench.study(seg).state, bench.rows(FetchRow)) == (State.REPORTED, [])


class Gateway(BaseHTTPRequestHandler):
    """Debian's Orthanc crashes under HTTPS, so this stands for an archive that asks for a token."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.startswith("/moved"):
            self.send_response(307)
            self.send_header("Location", "/studies")
        else:
            self.send_response(200 if self.headers["Authorization"] == "Bearer right" else 401)
        self.send_header("Content-Length", "0")
        self.end_headers()


def test_stow_over_https_needs_trust_and_a_token_and_follows_no_redirect(bench_with, tmp_path):
    hospital = Authority(tmp_path / "hospital")
    with HTTPServer((HOST, 0), Gateway) as server:
        server.socket = hospital.context(server=True).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url, token = f"https://{HOST}:{server.server_port}", {"authorization": "Bearer right"}
        others = {"401": url, "redirects": {"address": f"{url}/moved"} | token}
        bench = bench_with(pacs={"address": url} | token, destinations=others, **hospital.settings)
        bench.score(*phantom_study())
        deliver(bench)
        for cause in others:
            with pytest.raises(Unreachable, match=cause):
                deliver(bench, cause)
        with pytest.raises(Unreachable, match="certificate"):
            archive_at(bench.settings.pacs, bench.settings.model_copy(update={"tls_ca": None})).check()
        server.shutdown()
    assert {row.destination for row in bench.rows(OutboxRow)} == set(others)
