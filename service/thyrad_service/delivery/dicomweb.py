"""An archive that is reached by STOW-RS and WADO-RS."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pydicom
import requests
from dicomweb_client import DICOMwebClient

from thyrad_service.delivery import NotTaken, Unreachable
from thyrad_service.settings import Settings
from thyrad_service.settings.peers import Peer

_TIMEOUT_S = 20
_CHUNK_BYTES = 64 << 20  # more than we ever send, since some archives refuse a request in chunks
_AS_STORED = (("application/dicom", "*"),)
_NOT_ABOUT_THE_OBJECT = (401, 403, 429, 502, 503, 504)


class WebArchive:
    def __init__(self, peer: Peer, settings: Settings) -> None:
        self._session = session = requests.Session()
        # Nothing goes to a host that the settings don't name: no proxy from the environment, no redirect.
        session.trust_env, session.max_redirects = False, 0
        session.verify = str(settings.tls_ca) if settings.tls_ca else True
        if settings.tls_certificate:
            session.cert = (str(settings.tls_certificate), str(settings.tls_key))
        if peer.authorization:
            session.headers["Authorization"] = peer.authorization.get_secret_value()
        self._client = DICOMwebClient(
            peer.address.rstrip("/"), session, timeout=_TIMEOUT_S, chunk_size=_CHUNK_BYTES
        )
        self._client.set_http_retry_params(retry=False)

    def check(self) -> None:
        with _translated():
            self._client.search_for_studies(search_filters={"StudyInstanceUID": "2.25.0"})

    def store(self, content: bytes) -> None:
        dataset = pydicom.dcmread(io.BytesIO(content))
        with _translated():
            answer = self._client.store_instances([dataset])
        if answer.get("FailedSOPSequence"):
            raise NotTaken("it listed the object as failed")

    def fetch(self, study_uid: str, series_uid: str | None, keep: Callable[[bytes], object]) -> None:
        with _translated():
            for dataset in (
                self._client.iter_series(study_uid, series_uid, _AS_STORED)
                if series_uid
                else self._client.iter_study(study_uid, _AS_STORED)
            ):
                dataset.save_as(file := io.BytesIO())
                keep(file.getvalue())

    def close(self) -> None:
        self._session.close()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else 0
        kind = Unreachable if status in _NOT_ABOUT_THE_OBJECT else NotTaken
        raise kind(f"it answered with HTTP status {status}") from None
    except requests.exceptions.SSLError:
        raise Unreachable("a certificate is not trusted") from None
    except requests.TooManyRedirects:
        raise Unreachable("it redirects; give its final URL") from None
    except requests.RequestException:
        raise Unreachable("it cannot be reached") from None
