import pytest

from thyrad.errors import InputError
from thyrad_service.settings import Settings, load_settings
from thyrad_service.settings.peers import Caller, DimseAddress


def from_file(tmp_path, text):
    (path := tmp_path / "thyrad.toml").write_text(text, encoding="utf-8")
    return load_settings(path)


def test_as_installed_it_listens_on_loopback_and_sends_nowhere():
    settings = load_settings()
    assert (settings.ae_title, settings.dicom_host, settings.dicom_port) == ("THYRAD", "127.0.0.1", 11112)
    assert (settings.recipients, settings.fetch_from) == ({}, None)


def test_every_setting_is_described():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []


def test_the_environment_outranks_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("THYRAD_PACS", "tls://MY PACS@[::1]:2762")
    monkeypatch.setenv("THYRAD_DESTINATIONS__VNA", "VNA@vna.invalid:104")
    monkeypatch.setenv("THYRAD_BROKER_URL", "")
    settings = from_file(tmp_path, '\ufeffpacs = "OLD@old.invalid:104"\nworkers = 7')
    assert settings.pacs.dimse == DimseAddress("MY PACS", "::1", 2762, tls=True)
    assert (settings.workers, settings.broker_url, list(settings.recipients)) == (7, None, ["pacs", "vna"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dicom_prot = 104", "dicom_prot: no such setting"),
        ("dicom_port = ", "cannot read the settings"),
        ('dicom_host = "0.0.0.0"', "allowed_callers must say who may send"),
        ('allowed_callers = ["PACS"]', "not AET@address"),
        ('pacs = "pacs.invalid:104"', "AET@host:port"),
        ('pacs = "https://user:secret@pacs.invalid/dicom-web"', "belongs in `authorization`"),
        ('ae_title = "A_TITLE_THAT_IS_TOO_LONG"', "1 to 16"),
        ("dicom_tls = true", "needs tls_certificate"),
        ('database_url = "mysql://user:secret@db.invalid/x"', "database_url"),
    ],
)
def test_a_wrong_setting_is_named_and_no_password_is_quoted(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        from_file(tmp_path, text)
    assert "secret" not in str(error.value)


def test_a_caller_must_match_in_title_and_address():
    caller = Caller.parse("PACS@192.0.2.0/24")
    assert caller.admits("PACS", "192.0.2.9")
    assert caller.admits("PACS", "::ffff:192.0.2.9")
    assert not caller.admits("OTHER", "192.0.2.9")
    assert not caller.admits("PACS", "198.51.100.9")
    assert Caller.parse("*@192.0.2.9").admits("OTHER", "192.0.2.9")
