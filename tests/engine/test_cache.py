"""The compile cache, when several processes write to it at once."""

import numpy as np
from numba.core.caching import IndexDataCacheFile

from trickgym.engine.jit import Kernel


def second_member(rows):
    return rows[0].second


def test_two_writers_that_both_found_the_cache_empty_never_swap_their_code(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    narrow, wide = (np.zeros(1, [("first", "i8", (size,)), ("second", "i8")]) for size in (1, 2))
    narrow["second"], wide["second"] = 5, 7
    assert Kernel(second_member)(narrow) == 5
    (index,) = tmp_path.rglob("*.nbi")
    first_index = index.read_bytes()
    with monkeypatch.context() as cold:
        cold.setattr(IndexDataCacheFile, "_load_index", lambda self: {})
        assert Kernel(second_member)(wide) == 7
    index.write_bytes(first_index)  # the first writer's index came last, and the second's code

    later = Kernel(second_member)
    assert (later(narrow), later(wide)) == (5, 7)
    assert sum(later[None].stats.cache_hits.values()) == 1
