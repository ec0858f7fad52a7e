import pytest

from icurisk.errors import UsageError
from icurisk.models.network.setting import best_published


@pytest.mark.parametrize(
    "change",
    [
        *({"depth": 0}, {"width": 2.5}, {"members": True}, {"epochs": 0}, {"drop_rate": 1}),
        *({"sampling": "both"}, {"loss": ["f1"]}, {"selector": "best"}, {"features": 0}),
    ],
)
def test_a_wrong_setting_is_named(change):
    with pytest.raises(UsageError, match=f"'{next(iter(change))}' cannot be"):
        best_published("steinmeyer", change)


def test_each_database_has_its_published_best():
    challenge, mimic = (best_published(name, {}) for name in ("steinmeyer", "steinmeyer-mimic"))
    assert (challenge.depth, challenge.width, challenge.features) == (5, 20, 20)
    assert (mimic.depth, mimic.width, mimic.features, mimic.sampling) == (1, 200, 100, "under")
