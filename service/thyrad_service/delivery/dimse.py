"""An archive that is reached by C-ECHO, C-STORE and C-MOVE."""

import io
import socket
from collections.abc import Callable
from typing import Any

import pydicom
from pydicom import uid
from pynetdicom import AE, build_context, evt
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from thyrad_service import tls
from thyrad_service.associations import keep_responses
from thyrad_service.delivery import NotTaken, Unreachable
from thyrad_service.listener.accepted import VERIFICATION
from thyrad_service.listener.negotiation import IMPLEMENTATION_VERSION
from thyrad_service.listener.wire import acknowledge_at_once
from thyrad_service.settings import Settings
from thyrad_service.settings.peers import DimseAddress

SENT_CLASSES = (uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage)
SENT_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
STUDY_ROOT_MOVE = uid.UID("1.2.840.10008.5.1.4.1.2.2.2")

_CONNECT_S, _ANSWER_S, _MOVE_S = 5, 20, 600
_DUPLICATE = 0x0111  # it has the object already, from a try whose answer was lost


class DimseArchive:
    def __init__(self, address: DimseAddress, settings: Settings) -> None:
        self._address = address
        self._tls = (tls.calling_context(settings), address.host) if address.tls else None
        self._ae = AE(settings.ae_title)
        self._ae.implementation_version_name = IMPLEMENTATION_VERSION
        self._ae.connection_timeout = _CONNECT_S
        self._ae.acse_timeout = self._ae.dimse_timeout = _ANSWER_S
        self._association: Association | None = None

    def check(self) -> None:
        _expect_success(self._associated(VERIFICATION).send_c_echo())
        self.close()

    def store(self, content: bytes) -> None:
        dataset = pydicom.dcmread(io.BytesIO(content))
        association = self._associated(*SENT_CLASSES)
        try:
            status = association.send_c_store(dataset)
        except ValueError:
            raise NotTaken(f"it does not accept {dataset.SOPClassUID.name}") from None
        except RuntimeError:
            raise Unreachable("it ended the association") from None
        if status.get("Status") != _DUPLICATE:
            _expect_success(status)

    def fetch(self, study_uid: str, series_uid: str | None, keep: Callable[[bytes], object]) -> None:
        query = pydicom.Dataset()
        query.QueryRetrieveLevel = "SERIES" if series_uid else "STUDY"
        query.StudyInstanceUID = study_uid
        if series_uid:
            query.SeriesInstanceUID = series_uid
        association = self._associated(STUDY_ROOT_MOVE)
        association.dimse_timeout = association.network_timeout = _MOVE_S
        *_, (status, _) = association.send_c_move(query, self._ae.ae_title, STUDY_ROOT_MOVE)
        self.close()
        _expect_success(status)

    def close(self) -> None:
        if self._association:
            self._association.release()
            self._association = None

    def _associated(self, *classes: uid.UID) -> Association:
        if self._association and self._association.is_established:
            return self._association
        try:
            association = self._ae.associate(
                self._address.host,
                self._address.port,
                [build_context(sop_class, list(SENT_SYNTAXES)) for sop_class in classes],
                self._address.ae_title,
                tls_args=self._tls,
                evt_handlers=CALLER_HANDLERS,
            )
        except OSError:
            raise Unreachable("its host name is unknown") from None
        if association.is_rejected:
            raise Unreachable(
                f"it rejected the association; does it know {self._ae.ae_title} and its address?"
            )
        if association.rejected_contexts and not association.accepted_contexts:
            raise Unreachable(f"it does not accept {classes[0].name}")
        if not association.is_established:
            raise Unreachable(
                "it cannot be reached" + (", or a certificate is not trusted" if self._tls else "")
            )
        self._association = association
        return association


def _expect_success(status: pydicom.Dataset) -> None:
    if "Status" not in status:
        raise NotTaken("it gave no answer")
    if code_to_category(status.Status) not in ("Success", "Warning"):
        raise NotTaken(f"it answered with status 0x{status.Status:04X}")


def _tune(event: Any) -> None:
    connection = event.assoc.dul.socket.socket
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.settimeout(_ANSWER_S)  # pynetdicom would wait for ever on a peer that stops reading
    keep_responses(event.assoc)


def _acknowledge_at_once(event: Any) -> None:
    if connection := event.assoc.dul.socket.socket:
        acknowledge_at_once(connection)


CALLER_HANDLERS: list[Any] = [(evt.EVT_CONN_OPEN, _tune), (evt.EVT_PDU_SENT, _acknowledge_at_once)]
