"""Holding the core equal to the reference, under every setting that must not matter."""

import collections
import contextlib
import dataclasses
import warnings

import leastcost as lc
import numpy as np
from leastcost import _leastcost, reference

SETTINGS = [(False, 1), (False, 3, False), (True, 2)]
# For each function, whether each of the running test's cases was refused.
REFUSED = collections.defaultdict(list)


@contextlib.contextmanager
def machine(scalar=False, threads=1, avx512=True):
    was_scalar = _leastcost.simd_level() == "scalar"
    _leastcost.force_scalar(scalar)
    _leastcost.avoid_avx512(not avx512)
    lc.set_num_threads(threads)
    try:
        yield
    finally:
        _leastcost.force_scalar(was_scalar)
        _leastcost.avoid_avx512(False)
        lc.set_num_threads(None)


def outcome(function, *args, **options):
    """What a call returns or raises, and what it warns of."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", lc.CostWarning)
        try:
            result = function(*args, **options)
        except lc.LeastCostError as error:
            return (type(error), str(error), getattr(error, "row", None)), []
    return result, [str(warning.message) for warning in caught]


def assert_same(found, expected):
    assert type(found) is type(expected), (found, expected)
    if dataclasses.is_dataclass(found):
        assert vars(found).keys() == vars(expected).keys()
        for name in vars(found).keys() - {"_miss"}:  # That message names a group.
            assert_same(vars(found)[name], vars(expected)[name])
    elif isinstance(found, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    else:
        assert found == expected


def assert_twins(function, *args, twin=None, **options):
    """Equal results, refusals and warnings, with no tolerance. Returns the reference's result."""
    expected, expected_warnings = outcome(twin or getattr(reference, function.__name__), *args, **options)
    REFUSED[function.__name__].append(isinstance(expected, tuple))
    for setting in SETTINGS:
        with machine(*setting):
            found, found_warnings = outcome(function, *args, **options)
        assert_same(found, expected)
        assert found_warnings == expected_warnings
    return expected


def assert_enough_were_answered():
    """Twins that agree only in refusing have had none of their arithmetic compared."""
    for name, refused in REFUSED.items():
        assert len(refused) < 10 or np.mean(refused) <= 0.75, (
            f"{name}: {sum(refused)} of {len(refused)} refused"
        )
