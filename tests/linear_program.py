"""Allocation as a linear program, for the tests and the benchmarks."""

import numpy as np
from scipy import optimize, sparse


def highs_optimum(expected, limits):
    """The least total of `expected`, (n, m), with at most `limits[action]` rows on each action."""
    n, m = expected.shape
    each_row = sparse.kron(sparse.eye(n), np.ones((1, m)))
    each_limit = sparse.kron(np.ones((1, n)), sparse.eye(m).tocsr()[list(limits)])
    # By far the fastest of HiGHS's settings on these problems.
    solver = {"method": "highs-ipm", "options": {"presolve": False}}
    solved = optimize.linprog(
        expected.ravel(), each_limit, list(limits.values()), each_row, np.ones(n), **solver
    )
    assert solved.success
    return solved.fun
