from hypothesis import given
from hypothesis import strategies as st

from crawler.lru import Lru


def test_what_is_in_use_stays_and_the_rest_goes():
    cache = Lru(4)
    cache.put("used", 1)
    for number in range(20):
        cache.put(number, number)
        assert cache.get("used") == 1
    assert cache.get(0) is None
    cache.clear()
    assert cache.get("used") is None


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 12), st.integers(1, 5)), min_size=20))
def test_it_gives_the_last_value_or_none_and_stays_bounded(steps):
    cache, last = Lru(5, lambda _, value: value[1]), {}
    for step, (is_put, key, weight) in enumerate(steps):
        if is_put:
            last[key] = (step, weight)
            cache.put(key, last[key])
        assert cache.get(key) in ([last[key]] if is_put else [last.get(key), None])
    assert sum(entry[1] for key in last if (entry := cache.get(key))) <= 2 * 5
