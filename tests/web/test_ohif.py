"""The extension in the stock OHIF viewer, in Chromium, with Orthanc as the PACS."""

import numpy as np
import pytest

from tests.support.browser import expect, log_in, new_page, ohif, pick
from tests.support.servers import free_port, wait_for
from tests.support.web import caller
from thyrad.facts.vocabulary import Echogenicity, Focus, Margin, Shape, Site
from thyrad.measurements import Quantity
from thyrad.results import Scored
from thyrad.wording import percent
from thyrad_service.demo import dicom, phantoms
from thyrad_sr import read_report

SUSPICIOUS = phantoms.Lesion(
    size_mm=16,
    echogenicity=Echogenicity.VERY_HYPOECHOIC,
    shape=Shape.TALLER_THAN_WIDE,
    margin=Margin.IRREGULAR,
    echogenic_foci=frozenset({Focus.PUNCTATE}),
)

# From DICOM columns and rows to the page, by the geometry with which OHIF paints the image.
_ON_SCREEN = """(points) => {
  const { viewport } = cornerstone.getEnabledElements().find(({ viewport }) => viewport.element.isConnected);
  const { imageData } = viewport.getImageData();
  const { x, y } = viewport.element.getBoundingClientRect();
  return points
    .map(([column, row]) => viewport.worldToCanvas(imageData.indexToWorld([column - 0.5, row - 0.5, 0])))
    .map(([left, top]) => [x + left, y + top]);
}"""
_SHOWN = """(uid) => cornerstone.getEnabledElements().some(({ viewport }) =>
  viewport.getCurrentImageId()?.includes(uid) && viewport.viewportStatus === "rendered")"""


class Reading:
    def __init__(self, page, url, hospital, folder):
        self.page, self.url, self.folder = page, url, folder
        self.pacs, self.thyrad, _ = hospital
        self.api = caller(self.thyrad.store, "checker")

    def open(self, objects, state="reported"):
        self.uid = objects[0].StudyInstanceUID
        (self.folder / self.uid).mkdir()
        self.pacs.forward(dicom.save(objects, self.folder / self.uid), self.thyrad)
        self.thyrad.study_in(self.uid, state)
        self.page.goto(f"{self.url}/viewer?StudyInstanceUIDs={self.uid}")
        self.page.locator(".thyrad :is(.hint, form)").wait_for()
        if self.page.get_by_label("Password").count():
            log_in(self.page, "reader")
            self.page.get_by_role("button", name="Confirm and hide").click()

    def see(self, sop_instance_uid):
        self.page.wait_for_function(_SHOWN, arg=sop_instance_uid)

    def on_screen(self, points):
        return np.array(self.page.evaluate(_ON_SCREEN, [list(point) for point in points]))

    def reported(self):
        return read_report(wait_for(lambda: self.pacs.reports(self.uid))[-1]).nodules

    def assert_drawn(self, selector, view):
        """The element spans the view's outline, to within its stroke."""
        corners = self.on_screen([np.min(view.outline, axis=0), np.max(view.outline, axis=0)])
        box = self.page.locator(selector).first.bounding_box()
        drawn = [box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]]
        assert drawn == pytest.approx(corners.ravel(), abs=4)

    def assert_report_draws(self, view):
        self.page.locator("[data-cy=study-browser-thumbnail-no-image]", has_text="thyrad report").dblclick()
        self.page.locator(".svg-layer polyline").first.wait_for()
        self.see(view.image.sop_instance_uid)
        self.assert_drawn(".svg-layer polyline", view)

    def draw(self, tool, points):
        self.page.locator("[data-cy=MeasurementTools-split-button-secondary]").click()
        self.page.get_by_role("menuitem", name=tool).click()
        first, *others = self.on_screen(points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in others:
            self.page.mouse.move(*point, steps=2)
        self.page.mouse.up()


@pytest.fixture(scope="module")
def reading(hospital, chromium, tmp_path_factory):
    pacs, thyrad, port = hospital
    with ohif(port, pacs.url, thyrad.url) as url:
        page = new_page(chromium, 1280, 800)
        yield Reading(page, url, hospital, tmp_path_factory.mktemp("sent"))
        assert [fault for fault in page.faults if thyrad.url in fault] == []


def test_an_ultrasound_report_is_shown_and_five_clicks_revise_it(reading):
    exam, objects = dicom.Exam(), []
    for number, lesion in enumerate((SUSPICIOUS, phantoms.Lesion(site=Site.RIGHT)), start=1):
        drawn = phantoms.bmode(lesion, number, spacing_mm=0.15)
        image = dicom.ultrasound(exam, drawn.pixels, drawn.spacing_mm)
        objects += [
            image,
            dicom.segmentation(image, dicom.Segment(drawn.mask, f"Nodule {number}", lesion.site)),
        ]
    reading.open(objects)
    page, nodules = reading.page, reading.reported()

    for nodule in reversed(nodules):
        card = page.get_by_role("article", name=nodule.label)
        card.get_by_role("heading", level=3).get_by_role("button").click()
        reading.see(nodule.views[0].image.sop_instance_uid)
        expect(page.locator(".thyrad-outlines text")).to_have_text(nodule.label)
        reading.assert_drawn(".thyrad-outlines polyline", nodule.views[0])
        expect(card).to_contain_text(f"{nodule.measurements[Quantity.MAX_DIAMETER_MM]:.1f} mm")
        chances = [
            r.probabilities for r in nodule.results.values() if isinstance(r, Scored) and r.probabilities
        ]
        assert len(chances) == 2
        expect(card.locator(".chances td:last-child")).to_have_text(
            [percent(p) for c in chances for p in c.values.values()]
        )
    reading.assert_report_draws(nodules[0].views[0])

    expect(card.locator(".action")).to_contain_text("Provisional")
    pick(card, "Composition", "Solid")
    pick(card, "Echogenicity", "Very hypoechoic")
    pick(card, "Shape", "Taller than wide")
    pick(card, "Margin", "Irregular")
    pick(card, "Echogenic foci", "Punctate")
    expect(card.locator(".level")).to_have_text("TR5 · TI-RADS points 13")
    expect(card.locator(".action")).to_have_text("▲FNA")

    wait_for(lambda: reading.reported()[0].facts.echogenic_foci)
    action = reading.reported()[0].action
    assert (action.code, action.provisional, action.basis) == ("fna", False, "acr_tirads")
    *_, before, last = reading.pacs.reports(reading.uid)
    named = last.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert named.ReferencedSOPInstanceUID == before.SOPInstanceUID


def test_a_pet_card_goes_to_its_slice_and_the_report_outlines_the_focus(reading):
    hot = phantoms.pet(phantoms.Lesion(size_mm=18), seed=4)
    slices = dicom.pet_series(dicom.Exam(patient_id="PET"), hot.pixels, (hot.spacing_mm,) * 3)
    reading.open([*slices, dicom.segmentation(slices, dicom.Segment(hot.mask, "Focus 1", Site.LEFT))])
    (focus,) = reading.reported()
    heading = reading.page.locator(".card h3 button")
    expect(heading).to_contain_text(f"SUVmax {focus.measurements[Quantity.SUV_MAX]:.2f}")
    heading.click()
    reading.see(focus.views[0].image.sop_instance_uid)
    reading.assert_drawn(".thyrad-outlines polyline", focus.views[0])
    reading.assert_report_draws(focus.views[0])


def test_a_study_without_a_seg_is_scored_from_what_is_drawn_with_ohifs_tools(reading):
    # Pixels twice as tall as wide, so that a swap of rows and columns would show.
    image = dicom.ultrasound(
        dicom.Exam(patient_id="BARE"), phantoms.bmode(SUSPICIOUS, 1).pixels[::2], (0.2, 0.1)
    )
    image.PixelSpacing = [0.2, 0.1]
    reading.open([image], "waiting")
    reading.see(image.SOPInstanceUID)
    drawings = [
        ("Rectangle", [(180, 60), (300, 140)], "box", [180, 60, 300, 140]),
        ("Ellipse", [(90, 60), (140, 80)], "ellipse", [40, 40, 140, 80]),  # from its centre
        ("Circle", [(90, 140), (130, 140)], "ellipse", [50, 120, 130, 160]),
        (
            "Freehand ROI",
            [(350, 40), (440, 40), (440, 90), (350, 90), (350, 40)],
            "outline",
            [350, 40, 440, 90],
        ),
    ]
    for count, (tool, points, form, span) in enumerate(drawings, start=1):
        reading.draw(tool, points)
        reading.page.get_by_role("button", name="Score as a new nodule").click()
        expect(reading.page.locator(".card")).to_have_count(count)
        nodule = reading.api.get(f"/api/studies/{reading.uid}").json()["nodules"][-1]
        outline = nodule["views"][0]["outline"]
        assert nodule["views"][0]["form"] == form
        assert [*np.min(outline, axis=0), *np.max(outline, axis=0)] == pytest.approx(span, abs=2)
        assert nodule["results"]["bmode_malignancy"]["status"] == "scored"
    wait_for(lambda: len(reading.reported()) == len(drawings))


def test_the_viewer_opens_while_thyrad_is_away(reading):
    port = free_port()
    with ohif(port, reading.pacs.url, f"http://127.0.0.1:{free_port()}") as url:
        reading.page.goto(url)
        expect(reading.page.get_by_text("Study List").first).to_be_visible()
