"""Small studies, and the peers that exchange them with the service."""

import io
import socket
import ssl
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np
import pydicom
from pynetdicom import AE, AllStoragePresentationContexts, build_context, evt

from tests.support.outside import program
from tests.support.servers import HOST, free_port
from thyrad_service.delivery.dimse import CALLER_HANDLERS
from thyrad_service.demo import dicom, phantoms


@cache
def picture(seed):
    return phantoms.bmode(phantoms.Lesion(size_mm=12 + 2 * (seed % 8)), seed, spacing_mm=0.25)


def phantom_study(seed=0, **exam):
    """A B-mode image and its SEG, with new UIDs."""
    drawn = picture(seed)
    image = dicom.ultrasound(dicom.Exam(**exam), drawn.pixels, drawn.spacing_mm)
    return image, dicom.segmentation(image, dicom.Segment(drawn.mask))


def second_nodule(image):
    mask = np.zeros((image.Rows, image.Columns), bool)
    mask[20:50, 10:45] = True
    return dicom.segmentation(image, dicom.Segment(mask, label="Nodule 2"))


def write_clip(path, megabytes):
    """A black clip, as a sparse file. Returns its header."""
    clip = dicom.ultrasound(dicom.Exam(), np.zeros((1024, 1024), np.uint8))
    clip.SOPClassUID = clip.file_meta.MediaStorageSOPClassUID = pydicom.uid.UltrasoundMultiFrameImageStorage
    clip.NumberOfFrames = megabytes
    del clip.PixelData
    with path.open("wb") as file:
        file.write(encoded(clip) + struct.pack("<HH2sxxL", 0x7FE0, 0x0010, b"OB", megabytes << 20))
        file.truncate(file.tell() + (megabytes << 20))
    return clip


def storescu(port, *arguments):
    command = [program("storescu"), "--required", "-aec", "THYRAD", HOST, str(port), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def send_together(port, studies):
    """Every association is open before any sends. Returns all statuses."""
    all_open = threading.Barrier(len(studies))

    def deliver(datasets):
        with association(port, datasets) as made:
            all_open.wait(120)
            return [_store(made, dataset) for dataset in datasets]

    with ThreadPoolExecutor(len(studies)) as senders:
        return [status for statuses in senders.map(deliver, studies) for status in statuses]


def encoded(dataset):
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def _no_delay(event):
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


@contextmanager
def association(port, datasets=(), *, caller="SCANNER", called="THYRAD", tls=None, handlers=()):
    """With a context for C-ECHO and one for each dataset. It may have been refused."""
    pairs = {(d.SOPClassUID, d.file_meta.TransferSyntaxUID) for d in datasets}
    contexts = [build_context("1.2.840.10008.1.1"), *(build_context(*pair) for pair in sorted(pairs))]
    handlers = [*CALLER_HANDLERS, *handlers]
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
