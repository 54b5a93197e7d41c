"""The real service, in a folder and on ports of its own, with a small receiver as its PACS."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydicom import Dataset
from pydicom.uid import ComprehensiveSRStorage, ExplicitVRLittleEndian, SecondaryCaptureImageStorage
from pynetdicom import AE, evt
from sqlalchemy import select

from thyrad.assessment import Assessment
from thyrad.errors import InputError
from thyrad_service.associations import keep_responses
from thyrad_service.readiness import problems
from thyrad_service.settings import Settings
from thyrad_service.store import Store
from thyrad_service.store.tables import InstanceRow, State, StudyRow
from thyrad_sr import read_report

_HOST = "127.0.0.1"
_AE_TITLE = "DEMO_PACS"
_PATIENCE_S = 600  # the first run compiles the feature engine
_LOG_LINES = 20


class DemoError(InputError):
    """The demo cannot go on."""


@dataclass(frozen=True)
class DemoService:
    folder: Path  # removed at the end; the data folder is inside it
    store: Store
    process: "subprocess.Popen[bytes]"
    reports: Mapping[str, Dataset]  # by study UID, the latest that the receiver has had
    _sent: dict[str, set[str]] = field(default_factory=dict)  # by study UID, its objects' UIDs

    @property
    def settings(self) -> Settings:
        return self.store.settings

    def wait_until_ready(self) -> None:
        self._wait_for(lambda: not problems(self.store) and _is_taken(self.settings.http_port))

    def send(self, objects: Sequence[Dataset]) -> None:
        """By C-STORE, over one association."""
        sender = AE(_AE_TITLE)
        for sop_class in {each.SOPClassUID for each in objects}:
            sender.add_requested_context(sop_class, ExplicitVRLittleEndian)
        association = sender.associate(_HOST, self.settings.dicom_port, ae_title=self.settings.ae_title)
        keep_responses(association)
        try:
            for each in objects:
                if not association.is_established or association.send_c_store(each).get("Status") != 0:
                    raise self._failure(f"the service did not take a {each.Modality} object")
                self._sent.setdefault(each.StudyInstanceUID, set()).add(each.SOPInstanceUID)
        finally:
            association.release()

    def assessment(self, study_uid: str) -> Assessment:
        """What the SR that comes back says, once it covers everything that was sent."""
        self._wait_for(lambda: self._is_reported(study_uid))
        return read_report(self.reports[study_uid])

    def serve_forever(self) -> None:
        self.process.wait()
        if self.process.returncode:
            raise self._failure("the service stopped")

    def _is_reported(self, study_uid: str) -> bool:
        with self.store.read() as db:
            stored = select(InstanceRow.sop_instance_uid).join(StudyRow).where(StudyRow.uid == study_uid)
            if not self._sent[study_uid] <= set(db.scalars(stored)):  # objects are indexed after the answer
                return False
            study = db.scalars(select(StudyRow).where(StudyRow.uid == study_uid)).one()
            if study.state in (State.HELD, State.NOT_SCORED, State.FAILED):
                raise self._failure(f"a study got no report: {study.reason}")
            return study.state is State.REPORTED

    def _wait_for(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            if self.process.poll() is not None:
                raise self._failure("the service stopped")
            if time.monotonic() > deadline:
                raise self._failure(f"the service did not answer in {_PATIENCE_S} s")
            time.sleep(0.1)

    def _failure(self, what: str) -> DemoError:
        log = (self.folder / "service.log").read_text(errors="replace").splitlines()
        return DemoError("\n".join([f"{what}. Its log ends:", *log[-_LOG_LINES:]]))


@contextmanager
def running_service() -> Iterator[DemoService]:
    """Start the service; `wait_until_ready` before sending to it.

    Meanwhile this process's environment holds the demo's settings in place of the user's, so that no
    command run from it can reach a real data folder, database or PACS. Only the two ports are kept.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="thyrad-demo-")))
        reports: dict[str, Dataset] = {}
        receiver_port = stack.enter_context(_receiver(reports))
        own = {
            "THYRAD_DATA_DIR": str(folder / "data"),
            "THYRAD_PACS": f"{_AE_TITLE}@{_HOST}:{receiver_port}",
            "THYRAD_DICOM_PORT": _free_port("dicom_port"),
            "THYRAD_HTTP_PORT": _free_port("http_port"),
            "THYRAD_WORKERS": "1",
        }
        stack.enter_context(_only_settings(own))
        store = stack.enter_context(closing(Store.open(Settings())))
        log = stack.enter_context((folder / "service.log").open("wb"))
        command = [sys.executable, "-m", "thyrad_service", "serve"]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        stack.callback(_stop, process)
        yield DemoService(folder, store, process, reports)


@contextmanager
def _receiver(reports: dict[str, Dataset]) -> Iterator[int]:
    def keep(event: evt.Event) -> int:
        if event.request.AffectedSOPClassUID == ComprehensiveSRStorage:
            reports[event.dataset.StudyInstanceUID] = event.dataset
        return 0

    receiver = AE(_AE_TITLE)
    for sop_class in (ComprehensiveSRStorage, SecondaryCaptureImageStorage):
        receiver.add_supported_context(sop_class, ExplicitVRLittleEndian)
    server = receiver.start_server((_HOST, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, keep)])
    assert server
    try:
        yield server.server_address[1]
    finally:
        receiver.shutdown()


@contextmanager
def _only_settings(settings: Mapping[str, str]) -> Iterator[None]:
    users = {name: os.environ.pop(name) for name in list(os.environ) if name.upper().startswith("THYRAD_")}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(users)


def _free_port(setting: str) -> str:
    """The port that the user set, or else the default; or any other, if that one is taken."""
    usual = os.environ.get(f"THYRAD_{setting.upper()}") or Settings.model_fields[setting].default
    with suppress(OSError, OverflowError, ValueError), socket.create_server((_HOST, int(usual))) as probe:
        return str(probe.getsockname()[1])
    with socket.create_server((_HOST, 0)) as probe:
        return str(probe.getsockname()[1])


def _is_taken(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(timeout=60)
    process.kill()
    process.wait()
