"""Receive, and score each study as soon as its association closes: `service PORT PACS_PORT FOLDER WORKERS`.

It is given every advantage that costs no effort: warm worker processes, no timer, no sync to disk, no
database, objects written without decoding, TCP_NODELAY, and PyRadiomics' diagnostics off.
"""

import logging
import signal
import socket
import sys
from collections import defaultdict
from multiprocessing import Pool
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.sr.codedict import codes
from pydicom.valuerep import TM
from pynetdicom import AE, AllStoragePresentationContexts, evt
from radiomics.featureextractor import RadiomicsFeatureExtractor

from benchmarks.baseline.model import PARAMS, probability

HOST = "127.0.0.1"
logging.getLogger("radiomics").setLevel(logging.ERROR)
EXTRACTORS = {n: RadiomicsFeatureExtractor(params, additionalInfo=False) for n, params in PARAMS.items()}


def ultrasound(images, seg):
    region = images[0].SequenceOfUltrasoundRegions[0]
    spacing = (region.PhysicalDeltaX * 10, region.PhysicalDeltaY * 10)
    return images[0].pixel_array.astype(np.float64), seg.pixel_array, spacing


def pet(slices, seg):
    slices.sort(key=lambda s: s.ImagePositionPatient[2])
    first, dose = slices[0], slices[0].RadiopharmaceuticalInformationSequence[0]
    scanned, injected = (
        t.hour * 3600 + t.minute * 60 + t.second
        for t in (TM(first.SeriesTime), TM(dose.RadiopharmaceuticalStartTime))
    )
    activity = dose.RadionuclideTotalDose * 0.5 ** ((scanned - injected) / dose.RadionuclideHalfLife)
    suv = np.stack([s.pixel_array * (s.RescaleSlope * first.PatientWeight * 1000 / activity) for s in slices])
    mask = seg.get_pixels_by_source_instance(
        [s.SOPInstanceUID for s in slices],
        ignore_spatial_locations=True,
        assert_missing_frames_are_empty=True,
    )
    between = slices[1].ImagePositionPatient[2] - first.ImagePositionPatient[2]
    return suv, mask[..., 0], (*map(float, first.PixelSpacing[::-1]), between)


def report(p, source, seg):
    group = hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(hd.UID(), "Nodule 1"),
        measurements=[hd.sr.Measurement(codes.DCM.ProbabilityOfCancer, p, codes.UCUM.NoUnits)],
        source_images=[hd.sr.SourceImageForMeasurementGroup.from_source_image(source)],
    )
    device = hd.sr.ObserverContext(codes.DCM.Device, hd.sr.DeviceObserverIdentifyingAttributes(hd.UID()))
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_device_context=device), codes.SCT.ImagingProcedure, [group]
    )
    return hd.sr.ComprehensiveSR([source, seg], content, hd.UID(), 900, hd.UID(), 1, manufacturer="baseline")


def score(paths, pacs_port):
    datasets = [pydicom.dcmread(path) for path in paths]
    images = [d for d in datasets if d.Modality != "SEG"]
    seg = hd.seg.Segmentation.from_dataset(next(d for d in datasets if d.Modality == "SEG"), copy=False)
    pixels, mask, spacing = (pet if images[0].Modality == "PT" else ultrasound)(images, seg)
    image, region = sitk.GetImageFromArray(pixels), sitk.GetImageFromArray(mask.astype(np.uint8))
    image.SetSpacing(spacing)
    region.SetSpacing(spacing)
    document = report(probability(EXTRACTORS[pixels.ndim].execute(image, region)), images[0], seg)
    sender = AE("BASELINE")
    sender.add_requested_context(document.SOPClassUID, document.file_meta.TransferSyntaxUID)
    association = sender.associate(HOST, pacs_port, evt_handlers=[(evt.EVT_CONN_OPEN, no_delay)])
    association.send_c_store(document)
    association.release()


def no_delay(event):
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def main(port, pacs_port, folder, workers):
    received = defaultdict(list)

    def store(event):
        path = Path(folder, event.request.AffectedSOPInstanceUID)
        path.write_bytes(event.encoded_dataset())
        received[event.assoc].append(path)
        return 0

    def released(event):
        if paths := received.pop(event.assoc, None):
            pool.apply_async(score, (paths, int(pacs_port)), error_callback=logging.error)

    listener = AE("BASELINE")
    listener.supported_contexts = AllStoragePresentationContexts
    handlers = [(evt.EVT_CONN_OPEN, no_delay), (evt.EVT_C_STORE, store), (evt.EVT_RELEASED, released)]
    with Pool(int(workers)) as pool:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        listener.start_server((HOST, int(port)), evt_handlers=handlers)


if __name__ == "__main__":
    main(*sys.argv[1:])
