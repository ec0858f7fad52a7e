import pytest

from icurisk.parallel import ahead


@pytest.mark.parametrize("jobs", [1, 2])
def test_items_made_ahead_keep_their_order_and_come_before_a_later_error(jobs):
    def items():
        yield from (0, None, 2)
        raise OSError("cut short")

    seen = []
    with pytest.raises(OSError, match="cut short"):
        seen.extend(ahead(items(), 8, jobs))
    assert seen == [0, None, 2]


def test_only_a_few_items_are_made_ahead():
    numbers = iter(range(1000))
    made = ahead(numbers, 3, 2)
    assert next(made) == 0
    made.close()
    assert next(numbers) <= 4
