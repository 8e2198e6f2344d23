"""Linear regression, y = Φ·w + noise, on any Φ and y. It knows nothing of robots."""

from sysid.regression.bayesian import bayes
from sysid.regression.cross_validation import block_folds, cross_validate, k_fold, split
from sysid.regression.estimate import Estimate
from sysid.regression.ordinary import least_squares
from sysid.regression.penalised import ridge

__all__ = ["Estimate", "bayes", "block_folds", "cross_validate", "k_fold", "least_squares", "ridge", "split"]
