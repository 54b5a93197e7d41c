"""The concepts that give a report its shape. docs/report.md lists the private ones."""

from thyrad import codes
from thyrad.codes import Code, private, ucum
from thyrad.facts.vocabulary import Site
from thyrad.views import Plane

# TID 1500 and its observer
REPORT = Code("126000", "DCM", "Imaging Measurement Report")
LANGUAGE = Code("121049", "DCM", "Language of Content Item and Descendants")
ENGLISH = Code("en", "RFC5646", "English")
OBSERVER_TYPE = Code("121005", "DCM", "Observer Type")
DEVICE = Code("121007", "DCM", "Device")
DEVICE_UID = Code("121012", "DCM", "Device Observer UID")
DEVICE_NAME = Code("121013", "DCM", "Device Observer Name")
PROCEDURE_REPORTED = Code("121058", "DCM", "Procedure reported")
IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
IMAGE_LIBRARY = Code("111028", "DCM", "Image Library")
IMAGE_LIBRARY_GROUP = Code("126200", "DCM", "Image Library Group")
MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
COMMENT = Code("121106", "DCM", "Comment")
NOT_USED = private("not_used", "Not used")
EARLIER_FOCUS = private("earlier_focus", "Earlier PET focus")
UNOUTLINED_NODULE = private("no_outline", "Nodule without an outline")

# A view of a nodule (TID 1410)
GROUP = Code("125007", "DCM", "Measurement Group")
TRACKING_ID = Code("112039", "DCM", "Tracking Identifier")
TRACKING_UID = Code("112040", "DCM", "Tracking Unique Identifier")
FINDING = Code("121071", "DCM", "Finding")
FINDING_SITE = Code("363698007", "SCT", "Finding Site")
LATERALITY = Code("272741003", "SCT", "Laterality")
IMAGE_REGION = Code("111030", "DCM", "Image Region")
ORIGINAL_SOURCE = Code("111040", "DCM", "Original Source")
IMAGE_MODE = Code("399264008", "SCT", "Image mode")
IMAGE_VIEW = Code("111031", "DCM", "Image View")
SEGMENTATION = Code("113076", "DCM", "Segmentation")
NODULE_SIZE = private("nodule_size", "Nodule size")

SITES = {Site.LEFT: codes.LEFT_LOBE, Site.RIGHT: codes.RIGHT_LOBE, Site.ISTHMUS: codes.ISTHMUS}
SIDES = {Site.LEFT: Code("7771000", "SCT", "Left"), Site.RIGHT: Code("24028007", "SCT", "Right")}
PLANES = {
    Plane.TRANSVERSE: Code("62824007", "SCT", "Transverse"),
    Plane.LONGITUDINAL: Code("38717003", "SCT", "Longitudinal"),
}

# Measurements
LONG_AXIS = Code("103339001", "SCT", "Long axis")
SHORT_AXIS = Code("103340004", "SCT", "Short axis")
HEIGHT = Code("121207", "DCM", "Height")
WIDTH = Code("103355008", "SCT", "Width")
AREA = Code("42798000", "SCT", "Area")
VOLUME = Code("118565006", "SCT", "Volume")
DERIVATION = Code("121401", "DCM", "Derivation")
MINIMUM = Code("255605001", "SCT", "Minimum")
MEAN = Code("373098007", "SCT", "Mean")
MAXIMUM = Code("56851009", "SCT", "Maximum")

YES = Code("373066001", "SCT", "Yes")
NO = Code("373067005", "SCT", "No")
NEEDS = private("needs", "Needs")

MM = ucum("mm")
ML = ucum("mL")
PERCENT = ucum("%")
YEARS = ucum("a", "year")
