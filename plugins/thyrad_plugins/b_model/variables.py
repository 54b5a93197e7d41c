"""The variables that the B-Model's screen starts from. Each descriptor's unnamed levels are its baseline."""

from thyrad.facts import ANALYTES

CLINICAL = (
    "age",
    "sex=male",
    "gland_echotexture=heterogeneous",
    "site=left",
    "site=isthmus",
    "pole=upper",
    "pole=lower",
    "capsule_distance_mm",
    "size_mm=..5",
    "size_mm=5..10",
    "size_mm=20..",
    "log1p(volume_ml)",
    "composition=solid|undetermined",
    "echogenicity=hypoechoic",
    "echogenicity=very_hypoechoic",
    "echotexture=heterogeneous",
    "margin=ill_defined",
    "margin=lobulated|irregular|extrathyroidal_extension",
    "contour=lobulated",
    "contour=irregular",
    "shape=taller_than_wide",
    "echogenic_foci=macrocalcification|rim",
    "echogenic_foci=punctate",
    "posterior_features=enhancement",
    "posterior_features=shadowing",
    "halo=regular",
    "halo=irregular",
    "adler_grade=1",
    "adler_grade=2",
    "adler_grade=3",
)

# Antibodies and thyroglobulin span three orders of magnitude.
LABS = tuple(f"log1p({analyte})" for analyte in ANALYTES)
