import datetime as dt
import ssl
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from pydantic import ValidationError
from sqlalchemy import select, update
from typer.testing import CliRunner

from tests.support.sending import Authority
from tests.support.web import PASSWORD, add_user, caller
from thyrad.errors import InputError
from thyrad_service.cli.app import app
from thyrad_service.settings.web import WebSettings
from thyrad_service.store.columns import now
from thyrad_service.store.tables import AuditRow
from thyrad_service.web.roles import Role
from thyrad_service.web.tables import AccountRow, SecretRow

VIEWER = "http://127.0.0.1:3000"
OPEN_TO_ALL = {"/healthz", "/readyz", "/metrics", "/api/session/setup", "/api/session/token"}


@pytest.fixture(scope="module")
def store(web_alone):
    with web_alone(viewer_origins=[VIEWER + "/"], http_names=["Thyrad.Example.org"]) as store:
        yield store


@pytest.fixture
def client(store):
    with httpx.Client(base_url=f"http://127.0.0.1:{store.settings.http_port}", timeout=120) as client:
        yield client


@pytest.fixture
def command(store):
    def run(*words, stdin=None):
        environment = {"THYRAD_DATA_DIR": str(store.settings.data_dir)}
        return (
            CliRunner()
            .invoke(app, words, input=stdin, env=environment, catch_exceptions=False)
            .stdout.strip()
        )

    return run


def log_in(client, name, password=PASSWORD):
    return client.post("/api/session", json={"name": name, "password": password})


def follow(client, link):
    return client.post("/api/session", json={"link": parse_qs(urlsplit(link).fragment)["link"][0]})


def test_a_new_installation_has_nobody_to_log_in_as(web_alone):
    with web_alone() as store, httpx.Client(base_url=store.settings.web_url) as client:
        assert client.get("/api/session/setup").json() == {"has_users": False}
        assert log_in(client, "admin", "").status_code == 403


def test_probes_need_no_login_and_say_what_is_missing(client):
    assert client.get("/healthz").status_code == 200
    answer = client.get("/readyz")
    assert answer.status_code == 503
    assert "no worker is ready" in answer.json()["problems"]


def test_every_other_route_needs_a_login(client):
    paths = client.get("/api/openapi.json").json()["paths"]
    routes = [(m, path) for path in paths.keys() - OPEN_TO_ALL for m in paths[path]]
    routes.remove(("post", "/api/session"))
    assert len(routes) > 25
    for method, path in routes:
        answer = client.request(method, path.translate(str.maketrans("{}", "__")), json={})
        assert answer.status_code == 401, (method, path)


def test_a_new_user_chooses_a_password_at_a_link_that_then_stops_working(client, command):
    link = command("users", "add", "Ada")
    assert follow(client, link).status_code == 204
    assert client.put("/api/session/password", json={"new": "short"}).status_code == 422
    assert client.put("/api/session/password", json={"new": PASSWORD}).status_code == 204
    assert client.get("/api/session").json()["role"] == "reader"
    assert follow(client, link).status_code == 403
    assert log_in(client, "ADA ").status_code == 204
    assert client.put("/api/session/password", json={"new": PASSWORD + "2"}).status_code == 403


def test_the_cookie_is_hidden_from_scripts_and_ends_at_logout(client, store):
    cookie = log_in(client, add_user(store, "ben")).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    client.delete("/api/session")
    assert client.get("/api/studies", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


@pytest.mark.parametrize("verb", ["reset", "remove"])
def test_resetting_or_removing_a_user_ends_their_login_and_password(client, command, verb):
    command("users", "add", verb, "--password-stdin", stdin=PASSWORD + "\r\n")
    assert log_in(client, verb).status_code == 204
    command("users", verb, verb)
    assert client.get("/api/studies").status_code == 401
    assert log_in(client, verb).status_code == 403


def test_a_change_of_role_holds_at_once(client, store, command):
    log_in(client, add_user(store, "cai"))
    assert client.get("/api/audit").status_code == 403
    command("users", "role", "cai", "admin")
    assert client.get("/api/audit").json()[0]["detail"] == {"name": "cai", "role": "admin"}
    assert ["cai", "admin"] in [line.split() for line in command("users", "list").splitlines()]


def test_a_login_expires(client, store):
    log_in(client, add_user(store, "dev"))
    with store.write() as db:
        db.execute(update(SecretRow).where(SecretRow.expires_at.is_not(None)).values(expires_at=now()))
    assert client.get("/api/studies").status_code == 401


def test_guessing_is_slowed_and_recorded(client, store):
    def set_account(**values):
        with store.write() as db:
            db.execute(update(AccountRow).filter_by(name="eve").values(**values))

    add_user(store, "eve")
    set_account(tries=9)
    assert log_in(client, "eve", "a wrong password").status_code == 403
    assert log_in(client, "eve").status_code == 429
    set_account(tried_at=now() - dt.timedelta(seconds=61))
    assert log_in(client, "eve").status_code == 204
    with store.read() as db:
        assert db.scalars(select(AuditRow.action).filter_by(actor="eve")).all() == ["login.refused", "login"]


def test_a_token_has_its_role_until_it_is_removed(client, command):
    reader = {"Authorization": f"Bearer {command('tokens', 'add', 'ris', '--days', '30')}"}
    sender = {"Authorization": f"Bearer {command('tokens', 'add', 'pacs', '--role', 'sender')}"}
    assert client.get("/api/studies", headers=reader).status_code == 200
    assert client.get("/api/studies", headers=sender).status_code == 403
    assert client.post("/dicomweb/studies", headers=reader).status_code == 403
    assert client.put("/api/session/password", json={"new": PASSWORD}, headers=reader).status_code == 403
    with pytest.raises(InputError, match="taken"):
        command("users", "add", "RIS")
    command("tokens", "remove", "ris")
    assert client.get("/api/studies", headers=reader).status_code == 401
    assert command("tokens", "list").split()[:2] == ["pacs", "sender"]


def test_no_secret_is_stored_or_echoed(client, store, command):
    token = command("tokens", "add", "archive")
    add_user(store, "fay")
    stored = b"".join(path.read_bytes() for path in store.settings.data_dir.glob("*.sqlite*"))
    assert b"archive" in stored and token.encode() not in stored and PASSWORD.encode() not in stored
    assert PASSWORD not in client.post("/api/session", json={"password": PASSWORD}).text


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("thyrad.example.org", 200), ("rebound.example.org", 400)],
)
def test_only_listed_names_are_served(client, host, status):
    assert client.get("/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("name", "headers", "status"),
    [
        ("gus", {"Origin": "http://127.0.0.1:1"}, 403),
        ("hal", {"Origin": "null"}, 403),
        ("ian", {"Sec-Fetch-Site": "same-site"}, 401),
        ("jo", {"Origin": VIEWER}, 401),
    ],
)
def test_another_origin_cannot_use_the_readers_cookie(client, store, name, headers, status):
    log_in(client, add_user(store, name))
    assert client.post("/api/studies/1/rescore", headers={"Origin": str(client.base_url)}).status_code == 404
    assert client.post("/api/studies/1/rescore", headers=headers).status_code == status
    assert client.get("/api/studies", headers=headers).status_code == status


def test_a_listed_viewer_uses_a_token_in_the_readers_name(client, store):
    client.headers["Origin"] = VIEWER
    assert log_in(client, add_user(store, "kim")).status_code == 403
    token = client.post("/api/session/token", json={"name": "kim", "password": PASSWORD}).json()["token"]
    answer = client.get("/api/session", headers={"Authorization": f"Bearer {token}"})
    assert answer.json()["name"] == "kim"
    assert answer.headers["access-control-allow-origin"] == VIEWER
    assert "access-control-allow-credentials" not in answer.headers


def test_a_body_past_the_limit_is_refused_with_or_without_its_length(client):
    headers = {"Content-Type": "application/json"}
    for content in (b" " * (2**20 + 1), iter([b" " * 2**20, b"{}"])):
        assert client.post("/api/session", content=content, headers=headers).status_code == 413


def test_https(web_alone, tmp_path):
    authority = Authority(tmp_path / "ca")
    with web_alone(http_certificate=authority.certificate, http_key=authority.key) as store:
        trust = ssl.create_default_context(cafile=authority.ca)
        with caller(store, "ris", Role.READER, verify=trust) as client:
            assert client.base_url.scheme == "https"
            assert "Secure" in log_in(client, add_user(store, "lee")).headers["set-cookie"]
    with (
        pytest.raises(InputError, match="http_key"),
        web_alone(http_certificate=authority.ca, http_key=authority.key),
    ):
        pass


@pytest.mark.parametrize(
    "values",
    [
        {"viewer_origins": ["*"]},
        {"viewer_origins": ["viewer.example.org"]},
        {"viewer_origins": ["https://example.org/ohif"]},
        {"http_names": ["*"]},
        {"http_names": ["example.org:8080"]},
        {"http_key": "key.pem"},
    ],
)
def test_settings_that_would_not_do_what_they_seem_to_are_refused(values):
    with pytest.raises(ValidationError):
        WebSettings(**values)
