"""Labels that are read from a container's own buffers."""

import cases
import leastcost as lc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from twins import assert_twins

HOLDERS = {
    "numpy": np.array,
    "numpy big-endian": lambda values: np.array(values, ">U40"),
    "numpy strided": lambda values: np.repeat(values, 2)[::2],
    "objects": lambda values: np.array(["".join(list(value)) for value in values], object),
    "pandas": lambda values: pd.Series(values, dtype="string[pyarrow]"),
    "categorical": lambda values: pd.Series(values, dtype="category").cat.add_categories([7]),
    "polars": pl.Series,
    "polars slices": lambda values: pl.concat(
        [pl.Series(["?", *values[:3]])[1:], pl.Series(values)[3:]], rechunk=False
    ),
    "polars categorical": lambda values: pl.Series(values, dtype=pl.Categorical),
    "polars enum": lambda values: pl.Series(values, dtype=pl.Enum(sorted({*values, "unused"}))),
    "arrow slice": lambda values: pa.array([None, *values])[1:],
    "arrow dictionaries": lambda values: pa.chunked_array(
        [pa.array(part, pa.string()).dictionary_encode() for part in (values[:3], [], values[3:])]
    ),
}
# Many share their first sixteen bytes, or all but their length.
texts = st.builds(
    str.__add__, st.sampled_from(["", "a" * 11, "a" * 15, "é" * 12]), st.text("ab€", max_size=9)
)


@given(
    st.lists(texts, min_size=3, max_size=60, unique=True),
    st.integers(0, 2**32),
    st.sampled_from(list(HOLDERS)),
)
def test_text_equals_the_lookup(labels, seed, holder):
    rng, known = np.random.default_rng(seed), labels[1:]
    values, (y, predicted) = cases.random_costs(rng, len(known)), rng.integers(len(known), size=(2, 200))
    costs, (y_texts, texts) = (
        cases.matrix(values, classes=known),
        ([known[at] for at in one] for one in (y, predicted)),
    )
    found = assert_twins(lc.total_cost, HOLDERS[holder](y_texts), HOLDERS[holder](texts), costs)
    assert found == lc.total_cost(y, predicted, cases.matrix(values))
    texts[seed % 200] = labels[0]
    with pytest.raises(lc.RowError, match="not among the actions") as refusal:
        lc.total_cost(y_texts, HOLDERS[holder](texts), costs)
    assert refusal.value.row == seed % 200


@pytest.mark.parametrize(
    "holder", [name for name in HOLDERS if name.startswith(("pandas", "cat", "polars", "arrow"))]
)
def test_no_array_of_objects_is_made(holder, monkeypatch):
    labels = [f"class number {at}" for at in range(3000)]
    column, costs = HOLDERS[holder](labels), lc.CostMatrix.zero_one(labels)
    monkeypatch.setattr("leastcost._inputs.label_columns.plain", None)
    assert lc.total_cost(column, column, costs) == 0
