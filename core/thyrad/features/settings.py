"""The settings of a PyRadiomics parameter file that the engine has, under their names there."""

from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)
from pydantic.alias_generators import to_camel

# A file may also give one by its place in this list, from 1.
Interpolator = Literal[
    "sitkNearestNeighbor",
    "sitkLinear",
    "sitkBSpline",
    "sitkGaussian",
    "sitkLabelGaussian",
    "sitkHammingWindowedSinc",
    "sitkCosineWindowedSinc",
    "sitkWelchWindowedSinc",
    "sitkLanczosWindowedSinc",
    "sitkBlackmanWindowedSinc",
]
Norm = Literal["euclidean", "manhattan", "infinity", "no_weighting"]


class ImageSettings(BaseModel):
    """What each image type may set for itself."""

    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=to_camel, allow_inf_nan=False)

    bin_width: PositiveFloat = 25.0
    bin_count: PositiveInt | None = None  # outranks the width
    voxel_array_shift: float = 0.0

    distances: tuple[PositiveInt, ...] = Field((1,), min_length=1)
    force_2d: bool = Field(False, alias="force2D")
    force_2d_dimension: int = Field(0, alias="force2Ddimension", ge=0, le=2)
    symmetrical_glcm: bool = Field(True, alias="symmetricalGLCM")
    weighting_norm: Norm | None = None
    gldm_a: NonNegativeInt = Field(0, alias="gldm_a")

    sigma: tuple[PositiveInt | PositiveFloat, ...] = ()  # 2 and 2.0 give different names
    wavelet: str = "coif1"
    start_level: int = Field(0, alias="start_level", ge=0, le=16)
    level: int = Field(1, ge=1, le=16)
    gradient_use_spacing: bool = True
    lbp_radius: float = Field(1.0, alias="lbp2DRadius", gt=0, le=100)
    lbp_samples: int = Field(8, alias="lbp2DSamples", ge=1, le=31)
    lbp_method: Literal["default", "ror", "uniform"] = Field("uniform", alias="lbp2DMethod")

    @property
    def skipped_axis(self) -> int | None:
        """The axis along which voxels are not neighbours."""
        return self.force_2d_dimension if self.force_2d else None


class Settings(ImageSettings):
    """The file's `setting` section."""

    label: PositiveInt = 1
    label_channel: NonNegativeInt = Field(0, alias="label_channel")
    minimum_roi_dimensions: int = Field(2, alias="minimumROIDimensions", ge=1, le=3)
    minimum_roi_size: PositiveInt | None = Field(None, alias="minimumROISize")
    geometry_tolerance: PositiveFloat = 1e-6
    correct_mask: bool = False
    additional_info: bool = False  # asks for diagnostics, which are not features and are never returned

    normalize: bool = False
    normalize_scale: PositiveFloat = 1.0
    remove_outliers: PositiveFloat | None = None

    resampled_pixel_spacing: tuple[NonNegativeFloat, ...] | None = None  # x first; 0 keeps an axis as it is
    interpolator: Interpolator | Annotated[int, Field(ge=1, le=10)] | None = "sitkBSpline"
    pad_distance: NonNegativeInt = 5
    pre_crop: bool = False

    resegment_range: tuple[float, ...] | None = Field(None, min_length=1, max_length=2)
    resegment_mode: Literal["absolute", "relative", "sigma"] = "absolute"
    resegment_shape: bool = False

    @property
    def resamples(self) -> bool:
        return self.resampled_pixel_spacing is not None and self.interpolator is not None
