"""Training on a site's own cohort. docs/recipes.md shows how a plugin carries a recipe."""

from thyrad.learning.cohort import Cohort, Member
from thyrad.learning.contest import Candidate, Contest, Plan, Trial
from thyrad.learning.predictions import Predictions
from thyrad.learning.recipe import Exhibit, Fit, Recipe
from thyrad.learning.selection import Selection
from thyrad.learning.targets import MALIGNANCY, Group, Target
from thyrad.learning.traces import LassoPath, OddsRatio, OddsRatios, Ranking, Trace
from thyrad.learning.training import Training, train, train_unlabelled

__all__ = [
    "MALIGNANCY",
    "Candidate",
    "Cohort",
    "Contest",
    "Exhibit",
    "Fit",
    "Group",
    "LassoPath",
    "Member",
    "OddsRatio",
    "OddsRatios",
    "Plan",
    "Predictions",
    "Ranking",
    "Recipe",
    "Selection",
    "Target",
    "Trace",
    "Training",
    "Trial",
    "train",
    "train_unlabelled",
]
