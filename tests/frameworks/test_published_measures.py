"""The manual's recipes for uncertain costs, against the packages that publish those measures."""

import re
from pathlib import Path

import pytest
from empulse.metrics import empc_score, empcs_score
from hmeasure import h_score

PAGE = Path(__file__).parents[2] / "docs" / "evaluation.md"


@pytest.mark.parametrize(
    ("name", "published"), [("emp_churn", empc_score), ("emp_credit", empcs_score), ("h_measure", h_score)]
)
def test_a_recipe_gives_the_published_measure(name, published):
    names = {}
    for code in re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.M | re.S)[:2]:
        exec(code, names)
    assert names[name] == pytest.approx(published(names["y"], names["risk"]), rel=1e-4)
