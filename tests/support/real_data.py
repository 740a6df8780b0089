"""The public data sets, with their costs; shared by the tests and the benchmarks."""

import os
from pathlib import Path

import leastcost as lc
import numpy as np
import pandas as pd
from cases import KDD_COSTS, tree_heights
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

DATA = Path(os.environ.get("LEASTCOST_DATA", Path(__file__).resolve().parents[3] / "shared" / "data"))
ABSENT = "the real data sets are absent; set LEASTCOST_DATA to their folder"


def _by_columns(negative, positive):
    cells = {cell: lc.Amount(f"cost_{cell}") for cell in ("fp", "fn", "tp", "tn")}
    return lc.CostMatrix.binary(**cells, negative=negative, positive=positive)


SETS = {
    "german_credit.csv": ("risk", lc.CostMatrix.binary(fp=1, fn=5, negative="good", positive="bad")),
    "bank_marketing.csv.gz": ("subscribed", _by_columns("no", "yes")),
    "taiwan_credit.csv.gz": ("outcome", _by_columns("paid", "default")),
    "nsl_kdd.csv.gz": ("category", KDD_COSTS),
}


def load(folder, name):
    """X, with any amounts among its columns; y; and the costs."""
    target, costs = SETS[name]
    table = pd.read_csv(folder / name)
    return table.drop(columns=target), table[target].to_numpy(dtype=str), costs


def encoded(model):
    """The model on standardised and one-hot features. Cost columns and the split are not features."""
    features = "^(?!cost_|split$)"
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(features, dtype_include="number")),
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(features, dtype_exclude="number"),
        ),
    )
    return make_pipeline(columns, model)


def resnet_logits(folder):
    return np.load(folder / "resnet18_logits.npy")


def imagenet_heights(folder):
    tree = pd.read_csv(folder / "imagenet_tree.csv")
    parents = pd.Index(tree["node"]).get_indexer(tree["parent"])
    return tree_heights(parents, tree["column"].dropna().sort_values().index)
