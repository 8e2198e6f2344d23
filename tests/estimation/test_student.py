import math

import pytest
from scipy import stats

from sysid import SysidError
from sysid.estimation.intervals import half_width


@pytest.mark.parametrize("dof", [1, 2, 3, 3.5, 7.3, 30, 1e3, 9e5, 2e6, math.inf])
def test_the_quantiles_are_scipys(dof):
    levels = [1e-6, 0.1, 0.5, 0.6827, 0.95, 0.99, 0.9999]
    expected = [stats.t.ppf(0.5 + level / 2, dof) for level in levels]
    assert [half_width(level, dof) for level in levels] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("level", [0, 1, 95, -0.5, math.nan])
def test_a_level_is_a_share(level):
    with pytest.raises(SysidError, match="between 0 and 1"):
        half_width(level, 10)
