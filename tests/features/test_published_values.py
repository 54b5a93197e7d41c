"""Values that others have published: PyRadiomics' baseline, and the IBSI digital phantom."""

import ast
import csv
import zipfile

import pytest
import SimpleITK as sitk

from tests.support.outside import data
from thyrad.features import extract


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    for name in ("pyradiomics-baseline.zip", "ibsi-digital-phantom.zip"):
        with zipfile.ZipFile(data(name)) as archive:
            archive.extractall(folder)
    return folder


# PyRadiomics 3.1 itself no longer gives its baseline's mesh, and checks it to 3%. So do we, here; the other
# tests hold these four to its present values.
STALE = {"MeshVolume", "Sphericity", "SurfaceArea", "SurfaceVolumeRatio"}


@pytest.mark.parametrize("feature_class", ["shape", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"])
def test_pyradiomics_baseline(unpacked, feature_class):
    with (unpacked / f"baseline/baseline_{feature_class}.csv").open() as file:
        names, *columns = zip(*csv.reader(file), strict=True)
    cases = [dict(zip(names, column, strict=True)) for column in columns if not column[0].startswith("lung")]
    assert len(cases) >= 6
    for case in cases:
        prefix = f"original_{feature_class}_"
        expected = {name: float(value) for name, value in case.items() if name.startswith(prefix)}
        params = {
            "setting": ast.literal_eval(case["diagnostics_Configuration_Settings"]),
            "featureClass": {feature_class: [name.removeprefix(prefix) for name in expected]},
        }
        stem = case["diagnostics_Configuration_TestCase"]
        image, mask = (sitk.ReadImage(unpacked / f"{stem}_{part}.nrrd") for part in ("image", "label"))
        for name, value in extract(image, mask, params).items():
            tolerance = 0.03 if name.removeprefix(prefix) in STALE else 1e-6
            assert value == pytest.approx(expected[name], rel=tolerance), (case["featureName"], name)


# For each class: the pattern of its IBSI tags, and each tag's feature.
IBSI = {
    "shape": ("morph_{}", """
        volume MeshVolume  vol_approx VoxelVolume  area_mesh SurfaceArea  av SurfaceVolumeRatio
        comp_1 Compactness1  comp_2 Compactness2  sph_dispr SphericalDisproportion  sphericity Sphericity
        diam Maximum3DDiameter  pca_maj_axis MajorAxisLength  pca_min_axis MinorAxisLength
        pca_least_axis LeastAxisLength  pca_elongation Elongation  pca_flatness Flatness"""),
    "firstorder": ("{}", """
        stat_mean Mean  stat_var Variance  stat_skew Skewness  stat_kurt Kurtosis  stat_median Median
        stat_min Minimum  stat_p10 10Percentile  stat_p90 90Percentile  stat_max Maximum
        stat_iqr InterquartileRange  stat_range Range  stat_mad MeanAbsoluteDeviation
        stat_rmad RobustMeanAbsoluteDeviation  stat_energy Energy  stat_rms RootMeanSquared
        ih_entropy Entropy  ih_uniformity Uniformity"""),
    "glcm": ("cm_{}_3D_avg", """
        joint_max MaximumProbability  joint_avg JointAverage  joint_var SumSquares  joint_entr JointEntropy
        diff_avg DifferenceAverage  diff_var DifferenceVariance  diff_entr DifferenceEntropy
        sum_avg SumAverage  sum_entr SumEntropy  energy JointEnergy  contrast Contrast  inv_diff Id
        inv_diff_norm Idn  inv_diff_mom Idm  inv_diff_mom_norm Idmn  inv_var InverseVariance
        corr Correlation  auto_corr Autocorrelation  clust_tend ClusterTendency  clust_shade ClusterShade
        clust_prom ClusterProminence  info_corr1 Imc1  info_corr2 Imc2"""),
    "glrlm": ("rlm_{}_3D_avg", """
        sre ShortRunEmphasis  lre LongRunEmphasis  lgre LowGrayLevelRunEmphasis  hgre HighGrayLevelRunEmphasis
        srlge ShortRunLowGrayLevelEmphasis  srhge ShortRunHighGrayLevelEmphasis
        lrlge LongRunLowGrayLevelEmphasis  lrhge LongRunHighGrayLevelEmphasis  glnu GrayLevelNonUniformity
        glnu_norm GrayLevelNonUniformityNormalized  rlnu RunLengthNonUniformity
        rlnu_norm RunLengthNonUniformityNormalized  r_perc RunPercentage  gl_var GrayLevelVariance
        rl_var RunVariance  rl_entr RunEntropy"""),
    "glszm": ("szm_{}_3D", """
        sze SmallAreaEmphasis  lze LargeAreaEmphasis  lgze LowGrayLevelZoneEmphasis
        hgze HighGrayLevelZoneEmphasis  szlge SmallAreaLowGrayLevelEmphasis
        szhge SmallAreaHighGrayLevelEmphasis  lzlge LargeAreaLowGrayLevelEmphasis
        lzhge LargeAreaHighGrayLevelEmphasis  glnu GrayLevelNonUniformity
        glnu_norm GrayLevelNonUniformityNormalized  zsnu SizeZoneNonUniformity
        zsnu_norm SizeZoneNonUniformityNormalized  z_perc ZonePercentage  gl_var GrayLevelVariance
        zs_var ZoneVariance  zs_entr ZoneEntropy"""),
    "gldm": ("ngl_{}_3D", """
        lde SmallDependenceEmphasis  hde LargeDependenceEmphasis  lgce LowGrayLevelEmphasis
        hgce HighGrayLevelEmphasis  ldlge SmallDependenceLowGrayLevelEmphasis
        ldhge SmallDependenceHighGrayLevelEmphasis  hdlge LargeDependenceLowGrayLevelEmphasis
        hdhge LargeDependenceHighGrayLevelEmphasis  glnu GrayLevelNonUniformity  dcnu DependenceNonUniformity
        dcnu_norm DependenceNonUniformityNormalized  gl_var GrayLevelVariance  dc_var DependenceVariance
        dc_entr DependenceEntropy"""),
    "ngtdm": ("ngt_{}_3D", """
        coarseness Coarseness  contrast Contrast  busyness Busyness  complexity Complexity
        strength Strength"""),
}  # fmt: skip

# PyRadiomics' known departures that show on this phantom, each as what turns its value into IBSI's.
DEPARTURES = {
    "stat_kurt": lambda kurtosis: kurtosis - 3,
    # The covariance of the 74 voxels' positions is divided by their number, not by one less.
    **{f"morph_pca_{axis}_axis": lambda mm: mm * (74 / 73) ** 0.5 for axis in ("maj", "min", "least")},
}


@pytest.mark.parametrize("feature_class", IBSI)
def test_ibsi_digital_phantom(unpacked, feature_class):
    pattern, words = IBSI[feature_class][0], IBSI[feature_class][1].split()
    features = dict(zip(map(pattern.format, words[::2]), words[1::2], strict=True))
    with next(unpacked.glob("1-reference-values/*.csv")).open(encoding="utf-8-sig") as file:
        published = {row["tag"]: row for row in csv.DictReader(file)}
    parts = ("image/phantom", "mask/mask")
    image, mask = (sitk.ReadImage(unpacked / f"1-digital-phantom/nifti/{part}.nii.gz") for part in parts)
    params = {"setting": {"binWidth": 1}, "featureClass": {feature_class: list(features.values())}}
    found = extract(image, mask, params)
    for tag, feature in features.items():
        value = DEPARTURES.get(tag, float)(found[f"original_{feature_class}_{feature}"])
        # The reference values have three significant figures.
        difference = float(f"{value:.3g}") - float(published[tag]["reference value"])
        assert abs(difference) <= float(published[tag]["tolerance"]) + 1e-12, tag
