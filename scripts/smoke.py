"""Checks an installed leastcost against its reference, with nothing but NumPy beside it."""

import sys
import sysconfig
from importlib import metadata, resources

import leastcost as lc
import numpy as np
from leastcost import reference

lc.show_config()
assert [need for need in metadata.requires("leastcost") or [] if "extra" not in need] == ["numpy>=1.26"]
assert all(resources.files(lc).joinpath(name).is_file() for name in ("py.typed", "_leastcost.pyi"))
if sysconfig.get_config_var("Py_GIL_DISABLED"):
    assert not sys._is_gil_enabled(), "importing leastcost turned the GIL on"
    print("the GIL is off")

rng = np.random.default_rng(0)
for k in (2, 5, 20, 100):
    costs, rows = (
        lc.CostMatrix(rng.random((k, k)), rows="actual", check="ignore"),
        rng.dirichlet([0.05] * k, 500),
    )
    policy = lc.Policy.from_json(lc.Policy(costs).to_json())
    assert (policy.decide(rows) == reference.decide(rows, costs)).all()
weights = rng.lognormal(size=5000)
for method in ("rejection", "multinomial", "systematic"):
    assert (
        lc.resample(weights, method=method, rng=1) == reference.resample(weights, method=method, rng=1)
    ).all()
print("decisions and samples equal the reference's")
