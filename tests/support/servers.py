"""Real servers on free loopback ports, for tests and benchmarks. Each is a context manager.

with Orthanc(tmp / "pacs") as pacs, Thyrad(tmp / "thyrad", pacs=pacs.address) as thyrad:
    pacs.forward(paths, thyrad)
    report = wait_for(lambda: pacs.reports(study_uid))[0]
"""

import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import pydicom
import requests
from sqlalchemy import func, select

from tests.support.outside import program
from thyrad_service.readiness import living_parts
from thyrad_service.settings import Settings
from thyrad_service.store import Store
from thyrad_service.store.tables import JobRow, OutboxRow, StudyRow

HOST = "127.0.0.1"
_handed_out = set()


def free_port():
    """Below the range from which outgoing connections take theirs, so that it stays free over a restart."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 22_000
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port))
            if port not in _handed_out:
                _handed_out.add(port)
                return port


def wait_for(condition, timeout_s=120, every_s=0.05, explain=lambda: ""):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {timeout_s} s\n{explain()}")
        time.sleep(every_s)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _status(pid):
    """The fields of /proc/PID/stat from the state on; none if the process is gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return []


def children(pid):
    return [int(p.name) for p in Path("/proc").glob("[0-9]*") if _status(p.name)[1:2] == [str(pid)]]


def is_running(pid):
    return _status(pid)[:1] not in ([], ["Z"])


def cpu_s(pid):
    return sum(map(int, _status(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid, field="VmRSS"):
    """Resident memory now, or with "VmHWM" at its peak."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields[field].split()[0]) / 1024


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return (self.folder / "server.log").read_text(errors="replace")

    def launch(self, *command, **options):
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options
            )

    def start(self, wait=True):
        """Also after `stop` or `kill`, on the same ports and data."""
        self.spawn()
        if wait:
            self.wait_for(lambda: self.process.poll() is not None or self.is_ready())
            assert self.process.poll() is None, self.log
        return self

    def wait_for(self, condition, **options):
        return wait_for(condition, explain=lambda: self.log[-4000:], **options)

    def is_ready(self):
        return is_listening(self.port)

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(60)
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Redis(Server):
    @property
    def url(self):
        return f"redis://{HOST}:{self.port}/0"

    def spawn(self):
        self.launch(
            program("redis-server"), "--bind", HOST, "--port", self.port, "--save", "", cwd=self.folder
        )


class Postgres(Server):
    """It refuses to run as root, so there it runs as `postgres`, in a folder that this user can reach."""

    stop_signal = signal.SIGQUIT
    syncs = "PYTEST_VERSION" not in os.environ  # a test cuts no power, but a benchmark must pay for it

    def __enter__(self):
        self._as_user = {"user": "postgres", "group": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
        initdb = program("initdb")
        self._cluster = tempfile.mkdtemp(prefix="thyrad-postgres-")
        if self._as_user:
            shutil.chown(self._cluster, "postgres")
        options = ["--auth=trust", "--username=thyrad", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, *options, self._cluster], check=True, capture_output=True, **self._as_user)
        return super().__enter__()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._cluster)

    @property
    def url(self):
        return f"postgresql://thyrad@{HOST}:{self.port}/postgres"

    def new_database(self):
        """The URL of an empty schema, which is far quicker to make and remove than a database."""
        name = f"test_{os.urandom(4).hex()}"
        statement = f"CREATE ROLE {name} LOGIN; CREATE SCHEMA AUTHORIZATION {name}"
        subprocess.run([program("psql"), "-q", self.url, "-c", statement], check=True)
        return self.url.replace("thyrad@", f"{name}@")

    def spawn(self):
        command = [program("postgres"), "-D", self._cluster, "-h", HOST, "-p", self.port, "-k", ""]
        self.launch(*command, "-c", f"fsync={'on' if self.syncs else 'off'}", **self._as_user)

    def is_ready(self):
        return subprocess.run([program("pg_isready"), "-q", "-d", self.url], check=False).returncode == 0

    def kill(self):
        """An immediate shutdown: every backend quits, and the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()


class Orthanc(Server):
    """`config` adds to Orthanc's configuration. Its HTTP server answers loopback only."""

    ae_title = "ORTHANC"

    def __init__(self, folder, *, dicomweb=False, **config):
        super().__init__(folder)
        self.dicom_port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.dicomweb_url = f"{self.url}/dicom-web"
        self.address = f"{self.ae_title}@{HOST}:{self.dicom_port}"
        self.config = {
            "StorageDirectory": str(self.folder / "storage"),
            "IndexDirectory": str(self.folder / "storage"),
            "HttpPort": self.port,
            "DicomPort": self.dicom_port,
            "DicomAet": self.ae_title,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": False,
            "DicomModalitiesInDatabase": True,
            "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"] if dicomweb else [],
        } | config

    def spawn(self):
        (self.folder / "orthanc.json").write_text(json.dumps(self.config))
        self.launch(program("Orthanc"), self.folder / "orthanc.json", env=os.environ | {"TCP_NODELAY": "1"})

    def stop(self):
        if self.process:
            self.kill()  # its own shutdown takes seconds

    def call(self, method, path, **options):
        response = requests.request(method, self.url + path, timeout=120, **options)
        response.raise_for_status()
        return response

    def upload(self, paths):
        """Store files, and return Orthanc's ids for them."""
        return [self.call("POST", "/instances", data=Path(p).read_bytes()).json()["ID"] for p in paths]

    def introduce(self, thyrad):
        """Make the service known as the modality `thyrad`."""
        modality = {"AET": "THYRAD", "Host": HOST, "Port": thyrad.port}
        self.call("PUT", "/modalities/thyrad", json=modality)

    def forward(self, paths, thyrad):
        """Store files, and send them on over one association."""
        self.introduce(thyrad)
        self.call("POST", "/modalities/thyrad/store", json=self.upload(paths))

    def instances(self, study_uid, modality):
        query = {"Level": "Instance", "Query": {"StudyInstanceUID": study_uid, "Modality": modality}}
        found = self.call("POST", "/tools/find", json=query).json()
        files = [self.call("GET", f"/instances/{instance}/file").content for instance in found]
        return sorted(
            (pydicom.dcmread(io.BytesIO(f)) for f in files), key=lambda d: d.get("InstanceNumber", 0)
        )

    def reports(self, study_uid):
        """The study's Structured Reports, oldest first."""
        return self.instances(study_uid, "SR")


@contextmanager
def backend(folder, *, scaled):
    """Settings for PostgreSQL with Redis, and those servers; or for the embedded default, which has none."""
    if not scaled:
        yield {}, {}
        return
    with Postgres(Path(folder, "postgres")) as database, Redis(Path(folder, "redis")) as broker:
        yield (
            {"database_url": database.url, "broker_url": broker.url},
            {"database": database, "broker": broker},
        )


class Thyrad(Server):
    """`thyrad serve`, with one worker unless told otherwise. `settings` are named as in the TOML file."""

    def __init__(self, folder, *, roles=(), environment=None, **settings):
        super().__init__(folder)
        self.roles = roles
        self.port = settings.get("dicom_port", self.port)
        self.values = {
            "data_dir": self.folder / "data",
            "dicom_port": self.port,
            "http_port": free_port(),
            "workers": 1,
        } | settings
        self.url = f"http://{HOST}:{self.values['http_port']}"
        self._environment = environment or {}

    @property
    def environment(self):
        """For other commands of the same installation."""
        spelled = {
            f"THYRAD_{name.upper()}": json.dumps(value) if isinstance(value, list | dict) else str(value)
            for name, value in self.values.items()
        }
        return os.environ | spelled | self._environment

    @cached_property
    def store(self):
        return Store.open(Settings(**self.values))

    def spawn(self):
        roles = [word for role in self.roles for word in ("--role", role)]
        self.launch(sys.executable, "-m", "thyrad_service", "serve", *roles, env=self.environment)

    def stop(self):
        super().stop()
        if "store" in vars(self):
            self.store.close()

    def is_ready(self):
        roles = set(self.roles or ("listener", "worker", "web"))
        if "web" in roles and not is_listening(self.values["http_port"]):
            return False
        parts = living_parts(self.store)
        parents = [self.process.pid, *(self.pids("worker") if parts else [])]
        ready = [part.role for part in parts if _status(part.pid)[1:2] in ([str(p)] for p in parents)]
        wanted = {"listener": 1, "worker": self.values["workers"]}
        return all(ready.count(role) >= wanted.get(role, 0) for role in roles)

    def pids(self, role):
        """The process of that part, in a list that is empty while it is being restarted."""
        found = []
        for pid in children(self.process.pid):
            with suppress(OSError):
                if role in Path(f"/proc/{pid}/cmdline").read_text().split("\0"):
                    found.append(pid)
        return found

    def pool(self):
        return [pid for worker in self.pids("worker") for pid in children(worker)]

    def family(self):
        """Every process under the supervisor."""
        return [pid for part in children(self.process.pid) for pid in (part, *children(part))]

    def count(self, table, **where):
        with self.store.read() as db:
            return db.scalar(select(func.count()).select_from(table).filter_by(**where))

    def is_at_rest(self):
        """Whether all that was acknowledged has been scored, and all that was written has been delivered."""
        return not (self.store.spool.unindexed() or self.count(JobRow) or self.count(OutboxRow))

    def study(self, study_uid):
        """Its row, or None."""
        with self.store.read() as db:
            return db.scalar(select(StudyRow).where(StudyRow.uid == study_uid))

    def study_in(self, study_uid, *states):
        """Wait for the study to reach one of these states."""

        def row():
            study = self.study(study_uid)
            return study if study and study.state in states else None

        return wait_for(row, explain=lambda: f"{vars(self.study(study_uid) or self)}\n{self.log[-4000:]}")
