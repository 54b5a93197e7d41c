"""Arrays and masks wrapped as DICOM, as a scanner and a segmentation tool would send them."""

import datetime as dt
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels.utils import pack_bits
from pydicom.tag import Tag

from thyrad import __version__, codes
from thyrad.codes import Code
from thyrad.facts.vocabulary import Site
from thyrad.study import PHANTOM_MODEL_NAME
from thyrad.views import ViewKind
from thyrad_sr.concepts import SITES

_AXIAL = [1, 0, 0, 0, 1, 0]
_TISSUE, _COLOUR_FLOW = 1, 2  # Region Data Type (PS3.3 C.8.5.5.1.2)
_MODES = {ViewKind.DOPPLER: "0011", ViewKind.ELASTOGRAPHY: "0201"}  # Image Type, value 4 (C.8.5.6.1.1)
_ALTERED_STRUCTURE = Code("49755003", "SCT", "Morphologically Abnormal Structure")

_WEIGHT_KG, _DOSE_BQ, _UPTAKE_S, _F18_HALF_LIFE_S = 70, 300e6, 3600, 6586.2


def new_uid() -> str:
    return str(uid.generate_uid(prefix=None))


@dataclass(frozen=True, kw_only=True)
class Exam:
    """The patient and the study that a set of objects shares."""

    patient_name: str = "Phantom^Thyroid"
    patient_id: str = "PHANTOM"
    issuer: str = ""
    sex: str = "F"
    age: int | None = 52
    accession: str = ""
    description: str = "Thyroid"
    study_uid: str = field(default_factory=new_uid)
    time: dt.datetime = field(default_factory=dt.datetime.now)
    phantom: bool = True  # False for real pictures, which a synthetic model must not score


@dataclass(frozen=True)
class Segment:
    mask: NDArray[np.bool_]  # the shape of the frame, or (slice, row, column) on a series
    label: str = "Nodule 1"
    site: Site | None = None
    finding: Code = codes.THYROID_NODULE
    tracking_id: str | None = None  # DICOM wants both or neither, so the one left out is filled in
    tracking_uid: str | None = None


def ultrasound(
    exam: Exam,
    pixels: NDArray[np.uint8],
    spacing_mm: float | tuple[float, float] | None = 0.1,
    *,
    kind: ViewKind = ViewKind.BMODE,
    description: str = "",
) -> Dataset:
    """A grey (row, column) or RGB (row, column, 3) image. Without a spacing it is uncalibrated."""
    image = _ultrasound(exam, uid.UltrasoundImageStorage, pixels[np.newaxis], kind, description)
    if spacing_mm is not None:
        shown = _COLOUR_FLOW if kind is ViewKind.DOPPLER else _TISSUE
        image.SequenceOfUltrasoundRegions = [_region(0, image.Columns, image.Rows, spacing_mm, shown)]
    return image


def contrast_clip(
    exam: Exam,
    bmode: NDArray[np.uint8],
    contrast: NDArray[np.uint8],
    spacing_mm: float = 0.1,
    *,
    frame_time_s: float = 1.0,
) -> Dataset:
    """Two panes: a still grey B-mode picture on the left, and the (frame, row, column) contrast levels
    on the right, in the amber that scanners give them.
    """
    amber = (contrast[..., np.newaxis] * np.array([1, 0.75, 0.4], np.float32)).astype(np.uint8)
    frames = np.concatenate([np.broadcast_to(bmode[..., np.newaxis], amber.shape), amber], axis=2)
    clip = _ultrasound(exam, uid.UltrasoundMultiFrameImageStorage, frames, ViewKind.CONTRAST, "CEUS")
    clip.NumberOfFrames = len(frames)
    clip.FrameIncrementPointer = Tag("FrameTime")
    clip.FrameTime = _decimal(1000 * frame_time_s)
    rows, columns = bmode.shape
    clip.SequenceOfUltrasoundRegions = [_region(x, columns, rows, spacing_mm, _TISSUE) for x in (0, columns)]
    return clip


def pet_series(
    exam: Exam, suv: NDArray[np.floating[Any]], spacing_mm: tuple[float, float, float] = (3.0, 3.0, 3.0)
) -> list[Dataset]:
    """Axial FDG slices, feet first in the list, whose SUVbw is `suv` (slice, row, column)."""
    bq_ml_per_suv = _DOSE_BQ * 0.5 ** (_UPTAKE_S / _F18_HALF_LIFE_S) / (1000 * _WEIGHT_KG)
    slope = _decimal(max(float(suv.max()), 1) * bq_ml_per_suv / 32000)
    stored = np.rint(suv * (bq_ml_per_suv / float(slope))).astype("<i2")
    injected = exam.time - dt.timedelta(seconds=_UPTAKE_S)
    corner = [_decimal(-(suv.shape[axis] - 1) * spacing_mm[axis] / 2) for axis in (2, 1)]
    series_uid, frame_of_reference_uid = new_uid(), new_uid()
    slices = []
    for index, plane in enumerate(stored):
        tracer = _dataset(
            Radiopharmaceutical="Fluorodeoxyglucose",
            RadiopharmaceuticalCodeSequence=_coded(Code("35321007", "SCT", "Fluorodeoxyglucose F^18^")),
            RadionuclideCodeSequence=_coded(Code("77004003", "SCT", "^18^Fluorine")),
            RadiopharmaceuticalStartTime=f"{injected:%H%M%S}",
            RadiopharmaceuticalStartDateTime=f"{injected:%Y%m%d%H%M%S}",
            RadionuclideTotalDose=_decimal(_DOSE_BQ),
            RadionuclideHalfLife=_F18_HALF_LIFE_S,
        )
        image = _instance(exam, uid.PositronEmissionTomographyImageStorage, "PT", "PET AC")
        image.update(_pixel_module(plane.shape, bits=16, signed=True))
        image.update(
            _dataset(
                SeriesInstanceUID=series_uid, FrameOfReferenceUID=frame_of_reference_uid,
                PositionReferenceIndicator="", ImageType=["ORIGINAL", "PRIMARY"],
                InstanceNumber=index + 1, ImageIndex=index + 1, NumberOfSlices=len(stored),
                SeriesType=["WHOLE BODY", "IMAGE"], CountsSource="EMISSION", CollimatorType="NONE",
                Units="BQML", CorrectedImage=["DECY", "ATTN"], DecayCorrection="START", DecayFactor=1,
                AcquisitionDate=image.SeriesDate, AcquisitionTime=image.SeriesTime,
                FrameReferenceTime=30000, ActualFrameDuration=60000, PatientWeight=_WEIGHT_KG,
                RadiopharmaceuticalInformationSequence=[tracer],
                PatientOrientationCodeSequence=[], PatientGantryRelationshipCodeSequence=[],
                ImageOrientationPatient=_AXIAL, SliceThickness=_decimal(spacing_mm[0]),
                ImagePositionPatient=[*corner, _decimal(index * spacing_mm[0])],
                PixelSpacing=[_decimal(step) for step in spacing_mm[1:]],
                RescaleIntercept=0, RescaleSlope=slope, PixelData=plane.tobytes(),
            )
        )  # fmt: skip
        slices.append(image)
    return slices


def segmentation(source: Dataset | Sequence[Dataset], *segments: Segment, frame: int = 1) -> Dataset:
    """A binary SEG on an image, on one frame of a clip, or on the slices of a series."""
    images = [source] if isinstance(source, Dataset) else list(source)
    first = images[0]
    planes, groups = [], []
    for number, segment in enumerate(segments, 1):
        stack = np.reshape(segment.mask, (len(images), first.Rows, first.Columns))
        for index in np.flatnonzero(stack.any(axis=(1, 2))).tolist() or [0]:
            planes.append(stack[index])
            groups.append(_frame_group(images[index], frame, number, index))

    seg = _instance(Exam(), uid.SegmentationStorage, "SEG", "Segmentation")
    for keyword in (*_patient_and_study(Exam()).dir(), "ManufacturerModelName", "FrameOfReferenceUID"):
        if keyword in first:
            setattr(seg, keyword, first[keyword].value)
    if "FrameOfReferenceUID" in first:
        seg.PositionReferenceIndicator = ""
    else:
        seg.PatientOrientation = ""
    organisation = new_uid()
    seg.update(_pixel_module(planes[0].shape, bits=1))
    seg.update(
        _dataset(
            ImageType=["DERIVED", "PRIMARY"], SegmentationType="BINARY", LossyImageCompression="00",
            SeriesNumber=100, ContentLabel="SEGMENTATION", ContentDescription="", ContentCreatorName="",
            SegmentSequence=[_segment(number, segment) for number, segment in enumerate(segments, 1)],
            DimensionOrganizationSequence=[_dataset(DimensionOrganizationUID=organisation)],
            DimensionIndexSequence=[
                _dimension(organisation, "SegmentIdentificationSequence", "ReferencedSegmentNumber"),
                _dimension(organisation, "PlanePositionSequence", "ImagePositionPatient"),
            ],
            SharedFunctionalGroupsSequence=[_shared_group(first)],
            PerFrameFunctionalGroupsSequence=groups, NumberOfFrames=len(planes),
            ReferencedSeriesSequence=[
                _dataset(
                    SeriesInstanceUID=first.SeriesInstanceUID,
                    ReferencedInstanceSequence=[_reference(image) for image in images],
                )
            ],
            PixelData=pack_bits(np.ravel(planes).astype(np.uint8)),
        )
    )  # fmt: skip
    return seg


def save(datasets: Iterable[Dataset], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for dataset in datasets:
        paths.append(folder / f"{dataset.Modality}-{dataset.SOPInstanceUID}.dcm")
        dataset.save_as(paths[-1], enforce_file_format=True)
    return paths


def _dataset(**attributes: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def _decimal(value: float) -> str:
    return f"{value:.9g}"  # a Decimal String has at most 16 characters


def _coded(code: Code) -> list[Dataset]:
    return [_dataset(CodeValue=code.value, CodingSchemeDesignator=code.scheme, CodeMeaning=code.meaning)]


def _reference(image: Dataset) -> Dataset:
    return _dataset(ReferencedSOPClassUID=image.SOPClassUID, ReferencedSOPInstanceUID=image.SOPInstanceUID)


def _patient_and_study(exam: Exam) -> Dataset:
    return _dataset(
        PatientName=exam.patient_name, PatientID=exam.patient_id, IssuerOfPatientID=exam.issuer,
        PatientBirthDate="", PatientSex=exam.sex, PatientAge="" if exam.age is None else f"{exam.age:03}Y",
        StudyInstanceUID=exam.study_uid, StudyDate=f"{exam.time:%Y%m%d}", StudyTime=f"{exam.time:%H%M%S}",
        StudyID="1", AccessionNumber=exam.accession, StudyDescription=exam.description,
        ReferringPhysicianName="",
    )  # fmt: skip


def _instance(exam: Exam, sop_class: str, modality: str, description: str) -> Dataset:
    """A new object in a series of its own."""
    instance = _patient_and_study(exam)
    instance.update(
        _dataset(
            SpecificCharacterSet="ISO_IR 192", SOPClassUID=sop_class, SOPInstanceUID=new_uid(),
            Modality=modality, SeriesInstanceUID=new_uid(), SeriesNumber=1, SeriesDescription=description,
            SeriesDate=instance.StudyDate, SeriesTime=instance.StudyTime, InstanceNumber=1,
            ContentDate=f"{exam.time:%Y%m%d}", ContentTime=f"{exam.time:%H%M%S.%f}",
            Manufacturer="thyrad demo", DeviceSerialNumber="1", SoftwareVersions=__version__,
            ManufacturerModelName=PHANTOM_MODEL_NAME if exam.phantom else "wrapped picture",
        )
    )  # fmt: skip
    if modality != "SEG":
        instance.BodyPartExamined = "NECK"
    instance.file_meta = FileMetaDataset()
    instance.file_meta.MediaStorageSOPClassUID = instance.SOPClassUID
    instance.file_meta.MediaStorageSOPInstanceUID = instance.SOPInstanceUID
    instance.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    instance.preamble = bytes(128)
    return instance


def _pixel_module(shape: tuple[int, ...], *, bits: int, signed: bool = False) -> Dataset:
    module = _dataset(
        Rows=shape[0], Columns=shape[1], SamplesPerPixel=math.prod(shape[2:]),
        PhotometricInterpretation="RGB" if shape[2:] else "MONOCHROME2",
        BitsAllocated=bits, BitsStored=bits, HighBit=bits - 1, PixelRepresentation=int(signed),
    )  # fmt: skip
    if shape[2:]:
        module.PlanarConfiguration = 0
    return module


def _ultrasound(
    exam: Exam, sop_class: str, frames: NDArray[np.uint8], kind: ViewKind, description: str
) -> Dataset:
    image = _instance(exam, sop_class, "US", description)
    image.update(_pixel_module(frames.shape[1:], bits=8))
    image.ImageType = ["ORIGINAL", "PRIMARY", "SMALL PARTS", _MODES.get(kind, "0001")]
    image.PatientOrientation = ""
    if kind is ViewKind.CONTRAST:
        image.ContrastBolusAgent = "Microbubbles"
    image.add_new("PixelData", "OB", frames.astype(np.uint8).tobytes() + bytes(frames.size % 2))
    return image


def _region(
    left: int, columns: int, rows: int, spacing_mm: float | tuple[float, float], shown: int
) -> Dataset:
    row_cm, column_cm = (np.broadcast_to(spacing_mm, 2) / 10).tolist()
    return _dataset(
        RegionSpatialFormat=1, RegionDataType=shown, RegionFlags=0,
        RegionLocationMinX0=left, RegionLocationMaxX1=left + columns - 1,
        RegionLocationMinY0=0, RegionLocationMaxY1=rows - 1,
        PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3,  # centimetres
        PhysicalDeltaX=column_cm, PhysicalDeltaY=row_cm,
    )  # fmt: skip


def _segment(number: int, segment: Segment) -> Dataset:
    item = _dataset(
        SegmentNumber=number,
        SegmentLabel=segment.label,
        SegmentAlgorithmType="MANUAL",
        SegmentedPropertyCategoryCodeSequence=_coded(_ALTERED_STRUCTURE),
        SegmentedPropertyTypeCodeSequence=_coded(segment.finding),
        RecommendedDisplayCIELabValue=[58000, 30000, 52000],  # yellow
    )
    if segment.site:
        item.AnatomicRegionSequence = _coded(SITES[segment.site])
    if segment.tracking_id or segment.tracking_uid:
        item.TrackingID = segment.tracking_id or segment.label
        item.TrackingUID = segment.tracking_uid or new_uid()
    return item


def _dimension(organisation: str, group: str, attribute: str) -> Dataset:
    return _dataset(
        DimensionOrganizationUID=organisation,
        FunctionalGroupPointer=Tag(group),
        DimensionIndexPointer=Tag(attribute),
    )


def _shared_group(image: Dataset) -> Dataset:
    """Ultrasound has no patient geometry, and gets a nominal one: OHIF cannot open a SEG without."""
    measures = _dataset(
        PixelSpacing=image.get("PixelSpacing", [1, 1]), SliceThickness=image.get("SliceThickness", 1)
    )
    orientation = _dataset(ImageOrientationPatient=image.get("ImageOrientationPatient", _AXIAL))
    return _dataset(PixelMeasuresSequence=[measures], PlaneOrientationSequence=[orientation])


def _frame_group(image: Dataset, frame: int, segment_number: int, index: int) -> Dataset:
    source = _reference(image)
    if "NumberOfFrames" in image:
        source.ReferencedFrameNumber = frame
    source.SpatialLocationsPreserved = "YES"
    source.PurposeOfReferenceCodeSequence = _coded(
        Code("121322", "DCM", "Source image for image processing operation")
    )
    derivation = _dataset(
        DerivationCodeSequence=_coded(Code("113076", "DCM", "Segmentation")), SourceImageSequence=[source]
    )
    return _dataset(
        DerivationImageSequence=[derivation],
        FrameContentSequence=[_dataset(DimensionIndexValues=[segment_number, index + 1])],
        PlanePositionSequence=[_dataset(ImagePositionPatient=image.get("ImagePositionPatient", [0, 0, 0]))],
        SegmentIdentificationSequence=[_dataset(ReferencedSegmentNumber=segment_number)],
    )
