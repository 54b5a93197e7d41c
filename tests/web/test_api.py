"""The API over HTTP, on both databases. Studies come in by STOW-RS, and are scored in this process."""

import copy
import csv
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pydicom
import pytest
from PIL import Image
from sqlalchemy import select

from tests.support.sending import phantom_study, picture
from tests.support.servers import HOST, Postgres, free_port
from tests.support.web import FIVE_DESCRIPTORS, caller, nodules, of_two_patients, stow
from thyrad.facts.vocabulary import Site
from thyrad_service.demo import dicom, phantoms
from thyrad_service.pipeline import Scorer
from thyrad_service.store.tables import JobRow, OutboxRow
from thyrad_service.web.roles import Role
from thyrad_service.worker import jobs
from thyrad_service.worker.scoring import Attempt


class Service:
    def __init__(self, store):
        self.store, self.scorer = store, Scorer(store.settings)
        self.ann, self.bob = caller(store, "ann"), caller(store, "bob")
        self.admin = caller(store, "root", Role.ADMIN)

    def send(self, objects):
        stow(self.admin, objects).raise_for_status()
        url = f"/api/studies/{objects[0].StudyInstanceUID}"
        return url, self.scored(url)

    def scored(self, url):
        with self.store.read() as db:
            waiting = db.scalars(select(JobRow.study_id)).all()
        for study_id in waiting:
            Attempt(self.store, self.scorer, jobs.claim(self.store, study_id)).run()
        return self.ann.get(url).json()

    def set_facts(self, url, nodule, version=0, by=None, **facts):
        body = {"version": version, "facts": facts}
        return (by or self.ann).patch(f"{url}/nodules/{nodule['id']}/facts", json=body)

    def draw(self, url, image, points=((40, 30), (120, 90)), **more):
        body = {"form": "box", "points": points, "sop_instance_uid": image.SOPInstanceUID} | more
        return self.ann.post(f"{url}/drawings", json=body)

    def found(self, **search):
        return [s["accession"] for s in self.ann.get("/api/studies", params=search).json()["studies"]]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def api(request, web_alone, tmp_path_factory):
    settings = {"pacs": f"ARCHIVE@{HOST}:{free_port()}"}  # no courier runs, so nothing calls it
    with ExitStack() as stack:
        if request.param == "postgresql":
            settings["database_url"] = stack.enter_context(Postgres(tmp_path_factory.mktemp("pg"))).url
        yield Service(stack.enter_context(web_alone(**settings)))


def test_descriptors_settle_the_action_and_a_new_report_follows(api):
    url, study = api.send(nodules())
    (nodule,) = study["nodules"]
    assert nodule["results"]["acr_tirads"]["status"] == "not_scored"

    at_once = api.set_facts(url, nodule, **FIVE_DESCRIPTORS).json()
    assert at_once["entries"][nodule["id"]]["facts"]["margin"]["author"] == "ann"
    assert at_once["scored_revision"] < at_once["revision"]

    (nodule,) = api.scored(url)["nodules"]
    assert (nodule["results"]["acr_tirads"]["points"], nodule["action"]["code"]) == (7, "fna")
    first, second = (
        pydicom.dcmread(io.BytesIO(api.ann.get(f"{url}/report?number={n}").content)) for n in (1, 2)
    )
    assert first.SOPInstanceUID in str(second.PredecessorDocumentsSequence[0])
    assert "TR5" in api.ann.get(f"{url}/report/text").text


def test_a_fact_can_be_withdrawn_and_the_history_says_who_did_what(api):
    url, study = api.send(nodules())
    (nodule,) = study["nodules"]
    api.set_facts(url, nodule, size_mm="2.6 cm")
    assert api.scored(url)["nodules"][0]["measurements"]["max_diameter_mm"] == 26
    api.set_facts(url, nodule, 1, by=api.bob, size_mm=None)
    assert api.scored(url)["nodules"][0]["measurements"] == nodule["measurements"]
    history = [
        (e["actor"], e["detail"]["old"], e["detail"]["new"]) for e in api.ann.get(f"{url}/history").json()
    ]
    assert history == [("bob", "26", None), ("ann", None, "26")]


def test_a_low_tsh_turns_an_fna_into_a_scan(api):
    url, study = api.send(nodules())
    api.set_facts(url, study["nodules"][0], **FIVE_DESCRIPTORS)
    api.ann.patch(f"{url}/patient/facts", json={"version": 0, "facts": {"tsh": 0.05}}).raise_for_status()
    assert api.scored(url)["nodules"][0]["action"]["code"] == "radionuclide_scan"


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"margin": "spiky"}, "use one of smooth"),
        ({"size_mm": "nan"}, "Largest diameter"),
        ({"tsh": "1"}, "about the patient"),
        ({"colour": "red"}, "no fact named"),
    ],
)
def test_a_bad_fact_is_refused_with_its_cause_and_nothing_is_saved(api, facts, cause):
    url, study = api.send(nodules())
    answer = api.set_facts(url, study["nodules"][0], composition="solid", **facts)
    assert (answer.status_code, cause in answer.json()["detail"]) == (422, True)
    assert api.ann.get(url).json() == study


def test_of_readers_who_saw_one_version_only_one_changes_the_nodule(api):
    url, study = api.send(nodules(("Nodule 1", Site.LEFT), ("Nodule 2", Site.RIGHT)))
    first, second = study["nodules"]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda size: api.set_facts(url, first, size_mm=size), range(10, 16)))
    statuses = [answer.status_code for answer in answers]
    assert sorted(statuses) == [200] + [409] * 5
    assert "ann has changed this nodule" in answers[statuses.index(409)].json()["detail"]
    saved = api.set_facts(url, second, by=api.bob, size_mm=9).json()["entries"]
    assert saved[first["id"]]["facts"]["size_mm"]["value"] == str(10 + statuses.index(200))
    assert saved[second["id"]]["version"] == 1


def test_a_box_scores_a_study_that_has_no_seg_and_can_be_redrawn_and_removed(api):
    image, _ = phantom_study()
    url, study = api.send([image])
    assert study["state"] == "waiting"
    api.draw(url, image, site="right").raise_for_status()
    (nodule,) = api.scored(url)["nodules"]
    assert (nodule["site"], nodule["measurements"]["max_diameter_mm"]) == ("right", 20)
    assert nodule["results"]["bmode_malignancy"]["status"] == "scored"

    api.draw(url, image, [(40, 30), (100, 80)], nodule_id=nodule["id"], version=0).raise_for_status()
    api.set_facts(url, nodule, 1, composition="solid")
    study = api.scored(url)
    assert [(n["id"], n["measurements"]["max_diameter_mm"]) for n in study["nodules"]] == [(nodule["id"], 15)]

    for version, key in enumerate(study["drawings"], start=2):
        api.ann.post(f"{url}/views/remove", json={"key": key, "version": version}).raise_for_status()
    after = api.scored(url)
    assert (after["nodules"], after["skipped"]) == ([], [])
    assert after["report"]["number"] == study["report"]["number"] + 1


def test_drawn_nodules_are_told_apart_in_the_order_of_drawing(api):
    image, _ = phantom_study()
    url, _ = api.send([image])
    for left in (10, 60, 110):
        api.draw(url, image, [(left, 30), (left + 40, 70)])
    drawn = {n["label"]: min(n["views"][0]["outline"])[0] for n in api.scored(url)["nodules"]}
    assert drawn == {"Nodule 1": 10, "Nodule 2": 60, "Nodule 3": 110}


@pytest.mark.parametrize(
    "fault",
    [
        {"points": [(9000, 9000), (9100, 9100)]},
        {"points": [(-1e300, 0), (1e300, 1e300)], "form": "ellipse"},
        {"points": [(5, 5), (5, 5)]},
        {"form": "outline"},
        {"sop_instance_uid": "1.2.3"},
        {"nodule_id": "1.2.3", "version": 0},
    ],
)
def test_a_drawing_that_cannot_be_used_is_refused_at_once(api, fault):
    image, _ = phantom_study()
    url, study = api.send([image])
    assert api.draw(url, image, **fault).status_code in (404, 422)
    assert api.ann.get(url).json() == study


def test_views_are_joined_with_their_facts_and_can_be_separated_again(api):
    url, study = api.send(nodules(("Nodule 1", Site.LEFT), ("Nodule 2", None), ("Nodule 3", Site.RIGHT)))
    first, second, third = study["nodules"]

    def join(other, version, other_version):
        body = {"version": version, "other_id": other["id"], "other_version": other_version}
        return api.ann.post(f"{url}/nodules/{first['id']}/join", json=body)

    api.set_facts(url, first, composition="solid", shape="wider_than_tall")
    api.set_facts(url, second, composition="mixed", shape="wider_than_tall", margin="smooth")
    assert "differ in site" in join(third, 1, 0).json()["detail"]
    assert "differ in composition" in join(second, 1, 1).json()["detail"]
    api.set_facts(url, second, 1, composition=None)
    assert join(second, 1, 1).status_code == 409
    join(second, 1, 2).raise_for_status()
    assert api.set_facts(url, second, 3, margin="irregular").status_code == 404

    joined = next(n for n in api.scored(url)["nodules"] if n["id"] == first["id"])
    assert len(joined["views"]) == 2
    assert {"composition", "shape", "margin"} <= joined["facts"].keys()
    api.ann.post(f"{url}/views/separate", json={"key": second["views"][0]["key"], "version": 2})
    assert [len(n["views"]) for n in api.scored(url)["nodules"]] == [1, 1, 1]


def test_a_readers_word_on_what_an_image_shows_decides_which_models_run(api):
    url, study = api.send(nodules())
    body = {"key": study["nodules"][0]["views"][0]["key"], "version": 0, "kind": "elastography"}
    api.ann.post(f"{url}/views/kind", json=body).raise_for_status()
    assert api.scored(url)["nodules"][0]["results"]["bmode_malignancy"]["status"] == "not_scored"


def test_an_earlier_pet_focus_is_linked_or_dismissed(api):
    hot = phantoms.pet(phantoms.Lesion(), seed=1)
    slices = dicom.pet_series(dicom.Exam(patient_id="PET-1"), hot.pixels, (hot.spacing_mm,) * 3)
    api.send([*slices, dicom.segmentation(slices, dicom.Segment(hot.mask, "Focus 1", Site.LEFT))])
    url, study = api.send(nodules(patient_id="PET-1"))
    (nodule,), (focus,) = study["nodules"], study["earlier_foci"]
    focus_url = f"{url}/foci/{focus['nodule_id']}"
    api.set_facts(url, nodule, composition="spongiform")

    def action():
        return api.scored(url)["nodules"][0]["action"]["code"]

    assert action() == "incomplete"
    api.ann.put(focus_url, json={"nodule_id": None}).raise_for_status()
    assert action() == "no_action"
    assert api.bob.put(focus_url, json={"nodule_id": nodule["id"], "version": 1}).status_code == 409
    api.bob.delete(focus_url).raise_for_status()
    api.bob.put(focus_url, json={"nodule_id": nodule["id"], "version": 1}).raise_for_status()
    assert action() == "fna"


def test_a_held_study_shows_nothing_until_an_administrator_chooses(api):
    *objects, stray = of_two_patients()
    url, before = api.send(objects)
    _, study = api.send([stray])
    assert (study["state"], study["nodules"], study["report"]) == ("held", [], None)
    assert {api.ann.get(f"{url}/{part}").status_code for part in ("report", "report/text", "images")} == {409}
    assert api.set_facts(url, before["nodules"][0], composition="solid").status_code == 409

    (hold,) = study["holds"]
    assert [choice["patient"]["id"] for choice in hold["choices"]] == ["A1", "B2"]
    hold_url, keep = f"{url}/holds/{hold['id']}", hold["choices"][0]["id"]
    assert api.admin.get(f"{hold_url}/choices/{keep}").content.startswith(b"\x89PNG")
    assert api.ann.post(hold_url, json={"keep": keep}).status_code == 403
    api.admin.post(hold_url, json={"keep": keep}).raise_for_status()
    assert api.scored(url)["nodules"] == before["nodules"]
    assert len(api.ann.get(f"{url}/images").json()) == 1


def test_rescoring_makes_no_report_that_says_the_same_and_resending_queues_the_one_there_is(api):
    url, study = api.send(nodules())
    api.ann.post(f"{url}/rescore").raise_for_status()
    assert api.scored(url)["report"] == study["report"]
    with api.store.write() as db:
        db.query(OutboxRow).delete()
    assert api.ann.post(f"{url}/resend").json()["state"] == "delivering"
    assert [event["action"] for event in api.ann.get(f"{url}/history").json()] == [
        "report.resend",
        "study.rescore",
    ]


def test_images_are_served_pixel_for_pixel_and_only_with_their_own_study(api):
    objects = nodules()
    url, study = api.send(objects)
    other_url, _ = api.send(nodules())
    (listed,) = api.ann.get(f"{url}/images").json()
    path = f"/images/{listed['sop_instance_uid']}"
    assert np.array_equal(Image.open(io.BytesIO(api.ann.get(url + path).content)), picture(3).pixels)
    assert api.ann.get(other_url + path).status_code == 404
    assert api.ann.get(f"{url}{path}?frame=2").status_code == 404
    key_image = api.ann.get(f"{url}/nodules/{study['nodules'][0]['id']}/key-image")
    assert Image.open(io.BytesIO(key_image.content)).width > listed["columns"]


def test_search_takes_words_in_any_order_and_case_and_no_wildcards(api):
    for accession, name in ("S-100", "Müller^Jürgen"), ("S-1000", "Muller^Ann"), ("S_1%", "山田^花子"):
        api.send(nodules(accession=accession, patient_name=name, patient_id=f"id{accession}")[:1])
    assert api.found(q="JÜRGEN, müller") == ["S-100"]
    assert api.found(q="花子") == api.found(q="s_1") == api.found(q="%") == ["S_1%"]
    assert api.found(q="s-100") == ["S-1000", "S-100"]
    assert api.found(accession="S-100") == api.found(patient_id="idS-100") == ["S-100"]
    assert api.found(q="s-100", state=["held", "failed"]) == api.found(q="s-100", until="2000-01-01") == []


def test_pages_list_every_study_once_newest_first(api):
    for number in range(5):
        api.send(nodules(accession=f"PAGED{number}")[:1])
    seen, after = [], ""
    while after is not None:
        page = api.ann.get("/api/studies", params={"q": "paged", "limit": 2, "after": after}).json()
        seen, after = seen + [study["accession"] for study in page["studies"]], page["next"]
    assert seen == [f"PAGED{number}" for number in (4, 3, 2, 1, 0)]
    for key in ("yesterday", "00010101T000000+05_1"):
        assert api.ann.get("/api/studies", params={"after": key}).status_code == 422


def test_the_export_has_the_numbers_and_no_text_in_it_is_a_formula(api):
    _, study = api.send(nodules(("@Nodule 7", Site.LEFT), accession="+EXPORT", patient_name="=1+1^Zoë"))
    content = api.ann.get("/api/export.csv?q=export&inputs=true").content
    (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert (row["patient_name"], row["accession"], row["nodule"]) == ("'=1+1^Zoë", "'+EXPORT", "'@Nodule 7")
    result = study["nodules"][0]["results"]["bmode_malignancy"]
    assert float(row["bmode_malignancy.malignant"]) == result["probabilities"]["malignant"]
    assert sum(name.startswith("bmode_malignancy.input.") for name in row) == len(result.get("inputs", ()))


def test_one_uid_with_other_pixels_offers_both_pictures(api):
    image, seg = nodules()
    url, _ = api.send([image, seg])
    rival = copy.deepcopy(image)
    rival.PixelData = bytes(reversed(image.PixelData))
    (hold,) = api.send([rival])[1]["holds"]
    pictures = {api.admin.get(f"{url}/holds/{hold['id']}/choices/{c['id']}").content for c in hold["choices"]}
    assert (hold["kind"], len(pictures)) == ("content", 2)
