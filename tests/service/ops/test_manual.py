"""The administrator's pages say what the code does."""

import re
import tomllib

import pytest

from tests.support import manual
from tests.support.outside import ROOT
from thyrad_service.listener.intake import Status
from thyrad_service.settings import Settings, load_settings
from thyrad_service.store.tables import State


def first_column(name, pattern):
    return set(re.findall(rf"^\| {pattern} \|", manual.page(name), re.MULTILINE))


@pytest.mark.parametrize("name", manual.PAGES)
def test_tables_follow_the_code(name):
    assert manual.page(name) == manual.refreshed(manual.page(name)), "run python -m tests.support.manual"


def test_every_setting_state_and_status_is_listed():
    assert first_column("settings", r"`(\w+)`") == set(Settings.model_fields)
    assert first_column("operations", r"`(?!thyrad_)(\w+)`") == set(State)
    assert first_column("conformance", r"([0-9A-F]{4})") == {f"{status:04X}" for status in Status}


def test_example_settings_load(tmp_path):
    shipped = (ROOT / "deploy" / "thyrad.toml").read_text()
    uncommented = re.sub(r"^# (?=\w+ = )", "", shipped, flags=re.MULTILINE)
    (tmp_path / "file").touch()
    for text in (
        shipped,
        uncommented,
        *(block for name in manual.PAGES for block in manual.blocks(name, "toml")),
    ):
        (tmp_path / "site.toml").write_text(re.sub(r"/etc/thyrad/[\w.-]+", str(tmp_path / "file"), text))
        assert load_settings(tmp_path / "site.toml").model_fields_set == set(tomllib.loads(text))
