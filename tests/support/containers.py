"""One column or table, in each container that users hold. `None` becomes the container's own null."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa


def _masked(values):
    # A real value lies under the mask, as it does under an Arrow null.
    filled = [values[0] if value is None else value for value in values]
    return np.ma.array(filled, mask=[value is None for value in values])


def _structured(table):
    rows = list(zip(*(np.array(column, float) for column in table.values()), strict=True))
    return np.array(rows, [(name, float) for name in table])


def _masked_records(table):
    filled = _structured({name: _masked(column).data for name, column in table.items()})
    return np.ma.array(
        filled, mask=[tuple(value is None for value in row.values()) for row in _records(table)]
    )


def _records(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def _arrow_backed(values):
    return pd.Series(pd.arrays.ArrowExtensionArray(values))


def _struct(table):
    return pa.table(table).to_batches()[0].to_struct_array()


def _chunked(array):
    return pa.chunked_array([array[:1], array[1:]])


COLUMNS = {
    "list": list,
    "tuple": tuple,
    "list of lists": lambda values: [[value] for value in values],
    "numpy": np.array,
    "numpy column": lambda values: np.array(values)[:, np.newaxis],
    "numpy masked": _masked,
    "pandas": pd.Series,
    "pandas frame": lambda values: pd.DataFrame({"only": values}),
    "pandas nullable": lambda values: pd.Series(pd.array(values)),
    "pandas categorical": lambda values: pd.Series(values, dtype="category"),
    "pandas arrow": lambda values: _arrow_backed(pa.array(values)),
    "pandas arrow dictionary": lambda values: _arrow_backed(pa.array(values).dictionary_encode()),
    "pandas index": pd.Index,
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"only": values}),
    "polars categorical": lambda values: pl.Series(
        values, dtype=pl.Categorical if isinstance(values[0], str) else None
    ),
    "arrow": pa.array,
    "arrow chunked": lambda values: _chunked(pa.array(values)),
    "arrow dictionary": lambda values: _chunked(pa.array(values).dictionary_encode()),
    "arrow table": lambda values: pa.table({"only": values}),
    "dask": lambda values: dd.from_pandas(pd.Series(values), npartitions=2),
    "dask masked": lambda values: da.from_array(_masked(values), chunks=2, asarray=False),
}
TABLES = {
    "dict": dict,
    "list of dicts": _records,
    "numpy structured": _structured,
    "numpy masked records": _masked_records,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda table: pd.DataFrame(table).astype("Float64"),
    "pandas arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas arrow struct": lambda table: _arrow_backed(_struct(table)),
    "polars": pl.DataFrame,
    "polars struct": lambda table: pl.DataFrame(table).to_struct(),
    "arrow table": pa.table,
    "arrow batch": pa.record_batch,
    "arrow struct": lambda table: _chunked(_struct(table)),
    "dask": lambda table: dd.from_pandas(pd.DataFrame(table), npartitions=2),
}
# Values by label, such as weights, priors or limits.
RECORDS = {
    "dict": dict,
    "pandas": pd.Series,
    "pandas nullable": lambda values: pd.Series(values).convert_dtypes(),
    "pandas row": lambda values: pd.DataFrame([values]),
    "polars row": lambda values: pl.DataFrame([values]),
    "arrow row": lambda values: pa.Table.from_pylist([values]),
    "numpy record": lambda values: _structured({name: [value] for name, value in values.items()})[0],
}
