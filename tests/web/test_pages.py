"""thyrad's own pages in Chromium, on the whole service."""

import re

import pytest

from tests.support.browser import expect, log_in, new_page, pick
from tests.support.sending import phantom_study, send
from tests.support.web import PASSWORD, caller, nodules, of_two_patients
from thyrad.facts.vocabulary import Site
from thyrad_service.web import accounts
from thyrad_service.web.roles import Role


@pytest.fixture(scope="module")
def thyrad(hospital):
    return hospital[1]


@pytest.fixture(scope="module")
def colleague(thyrad):
    return caller(thyrad.store, "colleague")


@pytest.fixture
def page(chromium, thyrad):
    page, requested = new_page(chromium), []
    page.on("request", lambda request: requested.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.context.close()
    assert page.faults == []
    assert all(url.startswith(thyrad.url + "/") for url in requested)


@pytest.fixture
def open_study(page, thyrad):
    def open_(objects, state="reported"):
        send(thyrad.port, *objects)
        uid = objects[0].StudyInstanceUID
        thyrad.study_in(uid, state)
        page.goto(accounts.demo_link(thyrad.store, f"/studies/{uid}"))
        return f"/api/studies/{uid}"

    return open_


def test_a_link_from_a_pacs_leads_through_the_login_to_its_study(page, thyrad):
    objects = nodules(accession="A/1 & 2", patient_name="Phantom^Linked")
    send(thyrad.port, *objects)
    thyrad.study_in(objects[0].StudyInstanceUID, "reported")
    page.goto(f"{thyrad.url}/open?accession=A%2F1%20%26%202")
    log_in(page, "reader", "not the password")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    log_in(page, "reader")
    expect(page.get_by_role("heading", level=1)).to_have_text("Phantom, Linked")
    expect(page.locator(".canvas polyline")).to_have_count(1)

    send(thyrad.port, *(twin := nodules(accession="A/1 & 2")))
    thyrad.study_in(twin[0].StudyInstanceUID, "reported")
    page.goto(f"{thyrad.url}/open?accession=A%2F1%20%26%202")
    expect(page.locator("tbody tr")).to_have_count(2)


def test_a_new_user_chooses_a_password_and_reaches_the_worklist(page, thyrad):
    with thyrad.store.write() as db:
        link = accounts.link(db, accounts.add(db, "test", "newcomer", Role.READER), thyrad.url)
    page.goto(link)
    page.get_by_label("New password, of").fill(PASSWORD)
    assert "#" not in page.url
    page.get_by_label("New password again").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Worklist")


def test_the_worklist_keeps_itself_current_and_names_stay_text(page, thyrad):
    page.goto(accounts.demo_link(thyrad.store))
    page.get_by_role("searchbox").fill("markup")
    expect(page.get_by_text("No study matches")).to_be_visible()
    send(thyrad.port, *nodules(("<u>Nodule 9</u>", Site.LEFT), patient_name="<u>Markup</u>", accession="<u>"))
    expect(page.locator("tbody tr")).to_contain_text("<u>Nodule 9</u>")
    assert page.locator("u").count() == 0
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text("<u>Nodule 9</u>")
    expect(page.get_by_role("heading", level=1)).to_have_text("<u>Markup</u>")
    assert page.locator("u").count() == 0


def test_a_study_is_drawn_described_and_copied_by_keyboard_alone(page, open_study):
    open_study(phantom_study()[:1], "waiting")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(".canvas image").wait_for()
    page.get_by_role("application").focus()
    for key in ("b", "ArrowLeft", "Shift+ArrowRight", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Cystic", exact=True).focus()
    page.keyboard.type("44135")  # solid, hypoechoic, wider than tall, lobulated, punctate
    expect(page.locator(".card .level")).to_have_text("TR5 · TI-RADS points 9")
    expect(page.get_by_role("button", name="Punctate")).to_be_focused()
    copy = page.get_by_role("button", name="Copy report text")
    expect(copy).to_be_enabled()
    copy.press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert "TR5" in page.evaluate("navigator.clipboard.readText()")


def test_a_dragged_box_lands_on_the_pixels_under_it(page, open_study, colleague):
    image, _ = phantom_study()
    url = open_study([image], "waiting")
    shown = page.locator(".canvas image").bounding_box()

    def move_to(column, row):
        page.mouse.move(
            shown["x"] + shown["width"] * column / image.Columns,
            shown["y"] + shown["height"] * row / image.Rows,
        )

    move_to(120, 90)
    page.mouse.down()
    move_to(40, 30)
    page.mouse.up()
    page.get_by_role("button", name="Score as a new nodule").dblclick()
    expect(page.locator(".card")).to_contain_text("20.0 mm")
    (nodule,) = colleague.get(url).json()["nodules"]
    assert (min(nodule["views"][0]["outline"]), max(nodule["views"][0]["outline"])) == ([40, 30], [120, 90])


def test_a_descriptor_stays_under_the_pointer_while_the_result_changes(page, open_study):
    open_study(nodules())
    spongiform = page.get_by_role("button", name="Spongiform")
    before = spongiform.bounding_box()
    spongiform.click()
    expect(page.locator(".card .action")).to_contain_text("No FNA or follow-up")
    assert spongiform.bounding_box() == pytest.approx(before, abs=1.5)


def test_a_colleagues_change_is_shown_not_overwritten(page, open_study, colleague):
    url = open_study(nodules())
    (nodule,) = colleague.get(url).json()["nodules"]
    page.locator(".card").wait_for()
    page.route(f"**{url}", lambda route: route.abort())
    expect(page.get_by_role("status")).to_contain_text("Not current")
    colleague.patch(
        f"{url}/nodules/{nodule['id']}/facts", json={"version": 0, "facts": {"composition": "mixed"}}
    )
    pick(page, "Composition", "Solid")
    expect(page.get_by_role("alert")).to_contain_text("Not saved: colleague has changed this nodule")
    page.unroute(f"**{url}")
    expect(page.get_by_role("button", name="Mixed")).to_have_attribute("aria-pressed", "true")


def test_typed_values_survive_updates_and_a_bad_one_says_why(page, open_study, colleague):
    url = open_study(nodules())
    (nodule,) = colleague.get(url).json()["nodules"]
    page.get_by_text("Patient and labs").click()
    ft4 = page.get_by_role("textbox", name="FT4")
    ft4.fill("1.2")
    colleague.patch(f"{url}/nodules/{nodule['id']}/facts", json={"version": 0, "facts": {"size_mm": 31}})
    expect(page.locator(".card .about")).to_contain_text("31.0 mm")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("needs a unit")
    page.keyboard.type(" ng/dL\n")
    expect(ft4).to_have_value(re.compile(r"15\.4\d* pmol/L"))
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_image_and_the_open_card_follow_each_other_in_a_narrow_window(page, open_study):
    page.set_viewport_size({"width": 400, "height": 800})
    open_study(nodules(*((f"Nodule {n}", Site.LEFT) for n in range(1, 5))))
    page.get_by_role("article", name="Nodule 3").get_by_role("button").click()
    expect(page.locator(".canvas text")).to_have_text("Nodule 3")
    page.get_by_role("group", name="Images").get_by_role("button", name="Nodule 2").click()
    expect(page.locator(".card[aria-current=true]")).to_have_attribute("aria-label", "Nodule 2")
    for part in ("html", "main", ".scroller"):
        assert page.locator(part).evaluate("e => e.scrollWidth <= e.clientWidth")


def test_two_cards_are_joined_and_parted_again(page, open_study):
    open_study(nodules(("Nodule 1", Site.LEFT), ("Nodule 2", Site.LEFT)))
    page.get_by_text("Views and measurements").click()
    page.get_by_role("button", name="Join with Nodule 2").click()
    expect(page.locator(".card")).to_have_count(1)
    page.get_by_role("button", name="Make it a nodule of its own").last.click()
    expect(page.locator(".card")).to_have_count(2)
    page.get_by_text("Who changed what").click()
    expect(page.locator(".history")).to_contain_text("demo joined two nodules")


def test_an_administrator_resolves_a_hold(page, open_study):
    open_study(of_two_patients(), "held")
    page.get_by_role("listitem").filter(has_text="Phantom, Ann").get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("Reported")
    expect(page.locator(".canvas polyline")).to_have_count(1)


def test_a_login_that_ends_clears_the_screen(page, open_study):
    open_study(nodules(patient_name="Phantom^Private"))
    page.locator(".card").wait_for()
    page.context.clear_cookies()
    expect(page.get_by_text("Your login has ended")).to_be_visible()
    assert "Private" not in page.content()
