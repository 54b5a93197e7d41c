"""The steps of a methods section. Each takes a training sample and returns it with fewer or scaled inputs.

No step leaves nothing: where no input passes, the best one stays, and the trace says so.
"""

from thyrad.learning.steps.filters import anova, icc, spearman, univariate
from thyrad.learning.steps.scaling import equation, fixed, min_max, standardise
from thyrad.learning.steps.sparse import l1_svm, least_squares_lasso, logistic_lasso, stability_selection
from thyrad.learning.steps.stepwise import backward_stepwise

__all__ = [
    "anova",
    "backward_stepwise",
    "equation",
    "fixed",
    "icc",
    "l1_svm",
    "least_squares_lasso",
    "logistic_lasso",
    "min_max",
    "spearman",
    "stability_selection",
    "standardise",
    "univariate",
]
