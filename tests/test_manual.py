import re

import pytest

from tests.support.outside import ROOT
from thyrad.facts import FIELDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_fact_and_value_is_listed():
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*)", (ROOT / "docs" / "facts.md").read_text(), re.MULTILINE))
    for field in FIELDS.values():
        assert rows[field.name].startswith(", ".join(field.choices))
