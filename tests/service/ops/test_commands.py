import json
import re

import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import manual
from tests.support.administration import deliver, thyrad
from tests.support.packages import register
from tests.support.sending import Receiver, phantom_study
from tests.support.servers import HOST, free_port
from tests.support.web import add_user, of_two_patients
from thyrad_service.ops.metrics import Metrics
from thyrad_service.settings import Settings
from thyrad_service.store import Store
from thyrad_service.store.tables import State, StudyRow
from thyrad_service.worker import jobs


@pytest.fixture
def site(tmp_path):
    return {"data_dir": tmp_path / "data", "dicom_port": free_port(), "http_port": free_port()}


def faults(settings):
    findings = json.loads(thyrad(settings, "doctor", "--json", status=1))["findings"]
    assert all(finding["mend"] for finding in findings if finding["level"] != "ok")
    return {f["subject"]: f"{f['text']} {f['mend']}" for f in findings if f["level"] == "FAULT"}


def samples(store):
    text = generate_latest(Metrics(store)).decode()
    assert "secret" not in text.lower()
    return {
        (s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples
    }


@pytest.mark.filterwarnings("ignore:Found unknown escape sequence")
def test_a_failed_study_is_listed_explained_and_retried(bench):
    image, segmentation = phantom_study(accession="A\x1b[2J", patient_name="Secret^Sue")
    study = bench.receive(image, segmentation)
    bench.settings.max_attempts = 1
    jobs.give_back(bench.store, jobs.claim(bench.store, study.id), "it ran out of memory")

    listed = thyrad(bench.settings, "jobs", "list", "--state", "failed")
    assert study.uid in listed and "out of memory" in listed
    assert "\x1b" not in listed and "Secret" not in listed
    assert "set aside; tries: 1" in thyrad(bench.settings, "jobs", "explain", study.id)
    thyrad(bench.settings, "jobs", "retry", "--failed")
    bench.work()
    assert [s["state"] for s in json.loads(thyrad(bench.settings, "jobs", "--json"))["studies"]] == [
        "delivering"
    ]
    assert "a report for pacs" in thyrad(bench.settings, "jobs", "explain", study.uid)
    event = json.loads(thyrad(bench.settings, "audit", "--json", "--study", study.uid, "--action", "study"))
    assert event["action"] == "study.retry"
    assert not thyrad(bench.settings, "audit", "--since", "2999-01-01")


def test_an_unknown_or_ambiguous_study_is_refused(bench_with, tmp_path):
    bench = bench_with()
    uids = [bench.receive(phantom_study(accession="A1")[0]).uid for _ in range(2)]
    assert ", ".join(uids) in thyrad(bench.settings, "jobs", "retry", "A1", status=1)
    assert "no study" in thyrad(bench.settings, "jobs", "explain", "9" * 30, status=1)
    assert "one of waiting" in thyrad(bench.settings, "jobs", "list", "--state", "lost", status=1)
    (tmp_path / "site.toml").write_text(f'data_dir = "{bench.settings.data_dir}"')
    assert uids[0] in thyrad({}, "jobs", "--config", tmp_path / "site.toml", "list")


def test_metrics_count_what_every_process_did(bench):
    bench.score(*phantom_study(patient_id="SECRET", patient_name="Secret^Sue"))
    deliver(bench.store)
    bench.score(*phantom_study())
    bench.receive(*phantom_study())
    found = samples(bench.store)
    assert [found["thyrad_studies", s] for s in ("reported", "delivering", "queued", "held")] == [1, 1, 1, 0]
    assert (found["thyrad_jobs",], found["thyrad_events_total", "report.deliver"]) == (1, 1)
    assert found["thyrad_outbox_objects", "pacs"] == 2 and found["thyrad_outbox_wait_seconds", "pacs"] > 0
    assert {key[0] for key in found} == set(re.findall(r"`(thyrad_\w+)`", manual.page("operations")))


def test_with_the_database_and_broker_away_metrics_and_commands_say_so(site):
    site["database_url"] = f"postgresql://thyrad:hunter2@{HOST}:{free_port()}/thyrad"
    site["broker_url"] = f"redis://:hunter2@{HOST}:{free_port()}/0"
    found = samples(Store(Settings(**site)))
    assert (
        found["thyrad_ready",]
        == found["thyrad_reachable", "database"]
        == found["thyrad_reachable", "broker"]
        == 0
    )
    assert faults(site).keys() == {"database", "broker"} and "hunter2" not in str(faults(site))
    assert "thyrad doctor" in thyrad(site, "jobs", status=1)


def test_the_doctor_names_each_fault_and_how_to_mend_it(site, tmp_path, monkeypatch):
    assert "allowed_callers" in faults(site | {"dicom_host": "0.0.0.0"})["settings"]
    (tmp_path / "text").write_text("not a certificate, nor a folder")
    assert faults(site | {"data_dir": tmp_path / "text" / "data"}).keys() == {"disk"}

    monkeypatch.syspath_prepend(register(tmp_path / "packages", broken="no_such_module:Plugin"))
    (site["data_dir"] / "models" / "b_model").mkdir(parents=True)
    (site["data_dir"] / "models" / "b_model" / "active.json").write_text("{")
    with Receiver() as archive:
        site |= {
            "min_free_mb": 2**40,
            "http_certificate": tmp_path / "text",
            "http_key": tmp_path / "text",
            "pacs": archive.address,
            "destinations": {"down": f"DOWN@{HOST}:{free_port()}", "plain": f"tls://{archive.address}"},
            "fetch_from": f"http://{HOST}:{free_port()}/dicom-web",
        }
        found = faults(site)
    peers = {"peer down", "peer plain", "peer fetch_from"}
    assert found.keys() == {"disk", "HTTPS", "plugin broken", "plugin b_model", *peers}
    assert "nothing listens" in found["peer down"] and "TLS" in found["peer plain"]


def test_the_doctor_points_out_a_misspelt_variable(site):
    assert "write THYRAD_PACS" in thyrad(site | {"pac": "PACS@127.0.0.1:9"}, "doctor")


def test_the_commands_of_the_operations_page_work_as_printed(bench, tmp_path, monkeypatch):
    held = of_two_patients()
    for dataset in held:
        dataset.AccessionNumber = "A1002"
    bench.score(*held)
    bench.score(*phantom_study(accession="A1001"))
    bench.score(*phantom_study(patient_id="P1003", issuer="HOSPITAL"))
    deliver(bench.store)
    add_user(bench.store, "chief")
    assert "object 3: Phantom^Bea" in thyrad(bench.settings, "jobs", "explain", "A1002")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.toml").write_text('data_dir = "new"')
    with Receiver() as archive:
        site = bench.settings.model_dump(include={"data_dir", "database_url"}) | {"pacs": archive.address}
        site |= {"dicom_port": free_port(), "http_port": free_port()}
        for arguments in manual.commands("operations"):
            thyrad({} if "--config" in arguments else site, *arguments, typed="y\n")
    studies = [(study.patient_id, study.state) for study in bench.rows(StudyRow)]
    assert studies == [("B2", State.QUEUED), ("PHANTOM", State.DELIVERING)]
    assert "A1001" in thyrad({"data_dir": "new"}, "jobs")
