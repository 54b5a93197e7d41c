"""docker-compose.yml, with each container's command run as a process on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import hl7
import pytest
import requests
from hl7.client import MLLPClient

from tests.support import manual
from tests.support.administration import obx, oru
from tests.support.outside import ROOT, program
from tests.support.servers import HOST, Postgres, Server, free_port, is_listening, wait_for
from thyrad_service.settings import load_settings

DEMO = ("--env-file", "deploy/demo/demo.env")
SET_BY_THE_IMAGE = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def project(tmp_path):
    """A copy, so that a developer's own .env plays no part."""
    shutil.copytree(ROOT / "deploy", tmp_path / "project" / "deploy")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path / "project")
    return tmp_path / "project"


def services(project, *options):
    cached = ROOT / ".cache" / "compose" / "bin" / "docker-compose"
    command = [
        cached if cached.exists() else program("docker-compose"),
        *options,
        "config",
        "--format",
        "json",
    ]
    return json.loads(subprocess.check_output(command, cwd=project))["services"]


def published(found):
    ports = ((name, port) for name, service in found.items() for port in service.get("ports", ()))
    return {(name, port.get("host_ip"), port["published"]) for name, port in ports}


def test_as_shipped_only_dicom_and_the_web_are_published_and_only_on_loopback(project):
    found = services(project)
    assert found.keys() == {"listener", "worker", "web", "postgres", "redis", "secrets"}
    assert published(found) == {("listener", HOST, "11112"), ("web", HOST, "8080")}
    for service in services(project, "--profile", "demo").values():
        assert service["user"] == "999:999" and service["read_only"]
        assert "healthcheck" in service or service["restart"] == "no"


def test_the_documented_site_settings_open_it(project, monkeypatch):
    (project / ".env").write_text(*manual.blocks("install", "dotenv"))
    assert "192.0.2.10" not in json.dumps(services(project, *DEMO))
    (project / "docker-compose.override.yml").write_text(*manual.blocks("install", "yaml"))
    found = services(project)
    assert published(found) == {
        ("listener", "0.0.0.0", "11112"),
        ("web", "0.0.0.0", "8080"),
        ("listener", None, "2575"),
    }
    for name, value in found["listener"]["environment"].items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("THYRAD_CONFIG")
    assert load_settings().allowed_callers == ["PACS@192.0.2.10"]


def test_the_image_is_built_from_files_that_exist_and_are_let_in():
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copied = re.findall(r"^COPY ([^-].*) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    sources = " ".join(copied).split()
    assert {source.partition("/")[0] for source in sources} == set(let_in)
    assert all((ROOT / source).exists() for source in sources)


def test_systemd_accepts_the_unit(tmp_path):
    unit = (ROOT / "deploy" / "thyrad.service").read_text()
    (tmp_path / "thyrad.service").write_text(unit.replace("/opt/thyrad", sys.prefix))
    command = [program("systemd-analyze"), "verify", tmp_path / "thyrad.service"]
    checked = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "thyrad" not in checked.stderr


class Host:
    """Stands in for Docker: it gives each path, name and port of the containers a place on this machine."""

    def __init__(self, folder, database, found):
        self.folder, self._services = folder, found
        self.ports = {port: str(free_port()) for port in ("11112", "8080", "6379", "8042", "4242", "3000")}
        self._places = self.ports | {
            "5432": str(database.port),
            "0.0.0.0": HOST,
            "172.29.113.0/24": HOST,
            "$$": "$",
            "daemon off;": "daemon off; user root;",  # as root, it would change to a user shut out here
            "/opt/demo/ohif": str(folder / "ohif"),
            '"RemoteAccessAllowed": true': '"RemoteAccessAllowed": false',
            '"listener", ': f'"{HOST}", ',
        }
        self._places |= {
            f"{name}:{port}": f"{HOST}:{self._places[port]}"
            for name, port in (
                ("postgres", "5432"),
                ("redis", "6379"),
                ("orthanc", "4242"),
                ("orthanc", "8042"),
            )
        }
        for path in (
            "/run/thyrad",
            "/var/lib/thyrad",
            "/var/lib/demo-pacs",
            "/opt/deploy",
            "/opt/demo",
            "/tmp/",
        ):
            self._places[path] = f"{folder}{path}"
            Path(f"{folder}{path}").mkdir(parents=True)
        for *sources, target in map(
            str.split, re.findall(r"COPY (deploy.*)", (ROOT / "Dockerfile").read_text())
        ):
            for source in map(ROOT.joinpath, sources):
                Path(self.placed(target), source.name).write_text(self.placed(source.read_text()))
        (folder / "ohif").mkdir()
        (folder / "ohif" / "index.html").write_text("the viewer")

    def placed(self, text):
        return re.sub("|".join(map(re.escape, self._places)), lambda match: self._places[match[0]], text)

    def invocation(self, name, words, **more):
        environment = {
            key: self.placed(value) for key, value in self._services[name].get("environment", {}).items()
        }
        first = words[0] if words[0] in ("python", "thyrad") else program(words[0])
        return [first, *map(self.placed, words[1:])], os.environ | SET_BY_THE_IMAGE | environment | more

    def run(self, name, words=None):
        command, environment = self.invocation(name, words or self._services[name]["command"])
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    def is_healthy(self, name):
        form, *words = self._services[name]["healthcheck"]["test"]
        return self.run(name, ["sh", "-c", *words] if form == "CMD-SHELL" else words).returncode == 0

    def container(self, name, **more):
        command, environment = self.invocation(name, self._services[name]["command"], **more)
        server = Server(self.folder / "logs" / name)
        server.spawn = lambda: server.launch(*command, env=environment, cwd=server.folder)
        server.is_ready = lambda: True
        return server


def start_as_the_image_does(database, service, host):
    """Give the test's PostgreSQL the service's database, password and options."""
    password = Path(host.placed(service["environment"]["POSTGRES_PASSWORD_FILE"])).read_text()
    psql = [program("psql"), "-qAt", database.url]
    options = [option.replace("=", " = ") for option in service["command"][2::2]]
    statements = ["CREATE DATABASE thyrad", f"ALTER ROLE thyrad PASSWORD '{password}'", "SHOW hba_file"]
    statements += [f"ALTER SYSTEM SET {option}" for option in options]
    rules = subprocess.check_output([*psql, "-v", "ON_ERROR_STOP=1"], input=";".join(statements), text=True)
    Path(rules.strip()).write_text(f"host thyrad all {HOST}/32 scram-sha-256\nhost all all {HOST}/32 trust")
    subprocess.run([*psql, "-c", "SELECT pg_reload_conf()"], check=True, capture_output=True)


def test_the_demo_runs_from_the_files_own_commands_and_settings(project, tmp_path):
    found, hl7_port = services(project, *DEMO), free_port()
    with ExitStack() as stack:
        database = stack.enter_context(Postgres(tmp_path / "postgres"))
        host = Host(tmp_path / "host", database, found)
        secrets = Path(host.placed("/run/thyrad/thyrad.toml"))
        made = [host.run("secrets").returncode == 0 and secrets.read_text() for _ in range(2)]
        assert made[0] and made[0] == made[1] and not secrets.stat().st_mode & 0o077
        start_as_the_image_does(database, found["postgres"], host)

        running = {name: stack.enter_context(host.container(name)) for name in ("redis", "orthanc", "ohif")}
        running["web"] = stack.enter_context(host.container("web", THYRAD_HTTP_NAMES='["localhost"]'))
        running["listener"] = stack.enter_context(host.container("listener", THYRAD_HL7_PORT=str(hl7_port)))
        assert not host.is_healthy("worker")
        running["worker"] = stack.enter_context(host.container("worker", THYRAD_WORKERS="1"))

        def logs():
            return "\n".join(server.log[-2000:] for server in running.values())

        def get(url, **options):
            return requests.get(host.placed(url), timeout=60, **options)

        def reports():
            return get("http://localhost:3000/dicom-web/instances?Modality=SR&Manufacturer=thyrad").json()

        ports = (hl7_port, *map(int, host.ports.values()))
        wait_for(lambda: all(map(is_listening, ports)), explain=logs)
        host.run("phantoms").check_returncode()
        wait_for(lambda: len(reports()) == 4, timeout_s=300, every_s=0.5, explain=logs)
        assert all(host.is_healthy(name) for name in ("postgres", *running))

        with MLLPClient(HOST, hl7_port) as laboratory:
            ack = laboratory.send_message(oru(obx(), patient="PHANTOM-001"))
        assert hl7.parse(ack[1:-2])["MSA.F1"] == "AA"
        wait_for(lambda: len(reports()) == 5, every_s=0.5, explain=logs)

        for words in manual.commands("install", "docker"):
            if "exec" in words:
                name, *command = words[words.index("exec") + 1 :]
                done = host.run(name, command)
                assert done.returncode == 0, done.stdout + done.stderr
        assert get("http://localhost:3000/viewer?StudyInstanceUIDs=1").text == "the viewer"
        assert get("http://localhost:3000/orthanc/app/explorer.html").ok
        assert (
            get("http://localhost:3000/orthanc/system", headers={"Origin": "http://other.test"}).status_code
            == 403
        )
        panel = get(
            "http://localhost:8080/viewer/ohif.js", headers={"Origin": host.placed("http://localhost:3000")}
        )
        assert panel.ok and "Access-Control-Allow-Origin" in panel.headers
        assert get("http://localhost:8080/metrics").status_code == 401
        token = host.run("web", ["thyrad", "tokens", "add", "prometheus", "--role", "monitor"]).stdout
        monitor = {"Authorization": f"Bearer {token.strip()}"}
        assert get("http://localhost:8080/api/studies", headers=monitor).status_code == 403
        metrics = get("http://localhost:8080/metrics", headers=monitor).text
        assert "thyrad_ready 1.0" in metrics and 'thyrad_events_total{action="labs.revise"} 1.0' in metrics
    said = (
        metrics + "".join(running[name].log for name in ("listener", "worker", "web", "redis")) + database.log
    )
    assert not re.search("phantom[-^]|secret", said.replace(str(tmp_path), ""), re.IGNORECASE)
