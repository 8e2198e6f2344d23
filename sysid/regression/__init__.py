"""Linear regression, y = Φ·w + noise, on any Φ and y. It knows nothing of robots."""

from sysid.regression.estimate import Estimate
from sysid.regression.likelihood import least_squares
from sysid.regression.penalised import ridge
from sysid.regression.posterior import bayes
from sysid.regression.selection import block_folds, cross_validate, k_fold, split

__all__ = ["Estimate", "bayes", "block_folds", "cross_validate", "k_fold", "least_squares", "ridge", "split"]
