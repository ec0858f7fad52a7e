import pytest
from sklearn.utils.estimator_checks import check_estimator

from icurisk.feature_sets.encoding import Encoder
from icurisk.models.cutoffs import CutoffModel
from icurisk.models.gam import GAM, GLM
from icurisk.models.perceptrons import GANN, MLP


@pytest.mark.filterwarnings("ignore::icurisk.models.gam.SeparationWarning")
@pytest.mark.parametrize("kind", [GAM, GLM, CutoffModel, MLP, GANN, Encoder])
def test_scikit_learns_own_checks(kind):
    check_estimator(kind(), on_skip=None)
