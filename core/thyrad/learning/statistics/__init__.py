"""The statistics of diagnostic studies, on plain arrays. Intervals are 95% and tests two-sided."""

from thyrad.learning.statistics.agreement import icc
from thyrad.learning.statistics.calibration import (
    HosmerLemeshow,
    RiskGroup,
    brier_score,
    hosmer_lemeshow,
    risk_groups,
)
from thyrad.learning.statistics.diagnosis import Counts, confusion_matrix
from thyrad.learning.statistics.estimates import Difference, Estimate, proportion
from thyrad.learning.statistics.groups import (
    GroupTest,
    Method,
    compare_categories,
    compare_counts,
    compare_ranks,
    compare_values,
)
from thyrad.learning.statistics.permutation import PermutationTest, permutation_test
from thyrad.learning.statistics.roc import (
    Cutoff,
    RocCurve,
    auc,
    auc_interval,
    compare_aucs,
    macro_auc,
    one_against_rest,
    pairwise,
    roc_curve,
    youden,
)
from thyrad.learning.statistics.usefulness import (
    RepeatFna,
    idi,
    mcnemar,
    net_benefit,
    nri,
    repeat_fna,
    unnecessary_fna,
)

__all__ = [
    "Counts",
    "Cutoff",
    "Difference",
    "Estimate",
    "GroupTest",
    "HosmerLemeshow",
    "Method",
    "PermutationTest",
    "RepeatFna",
    "RiskGroup",
    "RocCurve",
    "auc",
    "auc_interval",
    "brier_score",
    "compare_aucs",
    "compare_categories",
    "compare_counts",
    "compare_ranks",
    "compare_values",
    "confusion_matrix",
    "hosmer_lemeshow",
    "icc",
    "idi",
    "macro_auc",
    "mcnemar",
    "net_benefit",
    "nri",
    "one_against_rest",
    "pairwise",
    "permutation_test",
    "proportion",
    "repeat_fna",
    "risk_groups",
    "roc_curve",
    "unnecessary_fna",
    "youden",
]
