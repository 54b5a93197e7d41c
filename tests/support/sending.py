"""Small studies, and the peers that exchange them with the service."""

import io
import socket
import ssl
import subprocess
from contextlib import contextmanager
from functools import cache

import pydicom
from pynetdicom import AE, AllStoragePresentationContexts, build_context, evt

from tests.support.outside import program
from tests.support.servers import HOST, free_port
from thyrad_service.demo import dicom, phantoms


@cache
def picture(seed):
    return phantoms.bmode(phantoms.Lesion(size_mm=12 + 2 * (seed % 8)), seed, spacing_mm=0.25)


def phantom_study(seed=0, **exam):
    """A B-mode image and its SEG, with new UIDs."""
    drawn = picture(seed)
    image = dicom.ultrasound(dicom.Exam(**exam), drawn.pixels, drawn.spacing_mm)
    return image, dicom.segmentation(image, dicom.Segment(drawn.mask))


def encoded(dataset):
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def _no_delay(event):
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


@contextmanager
def association(port, datasets=(), *, caller="SCANNER", called="THYRAD", tls=None):
    """With a context for C-ECHO and one for each dataset. It may have been refused."""
    pairs = {(d.SOPClassUID, d.file_meta.TransferSyntaxUID) for d in datasets}
    contexts = [build_context("1.2.840.10008.1.1"), *(build_context(*pair) for pair in sorted(pairs))]
    handlers = [(evt.EVT_CONN_OPEN, _no_delay)]
    made = AE(caller).associate(
        HOST, port, contexts, called, tls_args=tls and (tls, HOST), evt_handlers=handlers
    )
    try:
        yield made
    finally:
        made.release()


def send(port, *datasets, **options):
    """The status of each, over one association; None where there was no answer."""
    with association(port, datasets, **options) as made:
        return [_store(made, dataset) for dataset in datasets]


def _store(made, dataset):
    try:
        return made.send_c_store(dataset).get("Status")
    except RuntimeError:  # the association is not, or no longer, established
        return None


class Receiver:
    """An archive that keeps what it gets in `received`, and answers with `status(dataset)`."""

    def __init__(self, tls=None, status=lambda dataset: 0):
        self.port = free_port()
        self.address = f"{'tls://' if tls else ''}ARCHIVE@{HOST}:{self.port}"
        self.received, self.status, self._tls = [], status, tls

    def __enter__(self):
        self._ae = AE("ARCHIVE")
        self._ae.supported_contexts = AllStoragePresentationContexts
        self._ae.add_supported_context("1.2.840.10008.1.1")
        handlers = [(evt.EVT_C_STORE, self._store), (evt.EVT_CONN_OPEN, _no_delay)]
        self._ae.start_server((HOST, self.port), block=False, ssl_context=self._tls, evt_handlers=handlers)
        return self

    def __exit__(self, *_):
        self._ae.shutdown()

    def _store(self, event):
        dataset = pydicom.dcmread(io.BytesIO(event.encoded_dataset()))
        status = self.status(dataset)
        if status == 0:
            self.received.append(dataset)
        return status

    def of(self, study_uid, modality="SR"):
        return [d for d in self.received if (d.StudyInstanceUID, d.Modality) == (study_uid, modality)]


class Authority:
    """A certificate authority, made with OpenSSL, and one certificate of its for 127.0.0.1."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.ca, self.certificate, self.key = folder / "ca.pem", folder / "own.pem", folder / "own.key"
        new = [
            program("openssl"),
            "req",
            "-x509",
            "-nodes",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
        ]
        root = ["-subj", f"/CN={folder.name}", "-keyout", "ca.key", "-out", self.ca]
        root += ["-addext", "keyUsage=keyCertSign"]
        leaf = ["-subj", "/CN=peer", "-CA", self.ca, "-CAkey", "ca.key", "-keyout", self.key]
        leaf += ["-out", self.certificate, "-addext", f"subjectAltName=IP:{HOST}"]
        leaf += ["-addext", "basicConstraints=CA:FALSE"]
        for arguments in (root, leaf):
            subprocess.run(new + arguments, cwd=folder, check=True, capture_output=True)

    @property
    def settings(self):
        return {"tls_ca": self.ca, "tls_certificate": self.certificate, "tls_key": self.key}

    def context(self, *, server=False, trusting=None):
        purpose = ssl.Purpose.CLIENT_AUTH if server else ssl.Purpose.SERVER_AUTH
        context = ssl.create_default_context(purpose, cafile=(trusting or self).ca)
        context.load_cert_chain(self.certificate, self.key)
        context.verify_mode = ssl.CERT_REQUIRED
        return context
