import leastcost as lc
import mlflow.sklearn
import numpy as np
import skops.io
from estimators import FRAME, LOSS, Y, build, each_kind
from sklearn.linear_model import LogisticRegression


@each_kind
def test_the_default_save_round_trips(kind, tmp_path):
    model = build(kind, LogisticRegression(), LOSS).fit(FRAME, Y)
    trusted = skops.io.get_untrusted_types(data=skops.io.dumps(model))
    mlflow.sklearn.save_model(model, tmp_path / "model", skops_trusted_types=trusted, pip_requirements=[])
    loaded = mlflow.sklearn.load_model(str(tmp_path / "model"))
    assert isinstance(loaded.costs_, lc.CostMatrix)
    np.testing.assert_array_equal(loaded.predict(FRAME), model.predict(FRAME), strict=True)
