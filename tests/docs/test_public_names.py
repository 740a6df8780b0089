"""The examples of the public names."""

import doctest
import inspect
from pathlib import Path

import leastcost as lc
import pytest
import released

PUBLIC = dict(released.public_objects())


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")])
def test_the_examples_in_docstrings(name):
    session = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, None)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session).failed == 0


def test_the_example_in_the_packages_docstring():
    session = doctest.DocTestParser().get_doctest(lc.__doc__, {}, "leastcost", None, None)
    assert doctest.DocTestRunner().run(session) == (0, 3)


def test_cells_are_read_only_where_they_are_stored():
    package = Path(lc.__file__).parent
    readers = {
        path.parent.name
        for path in package.rglob("*.py")
        if "table.cells" in (text := path.read_text()) or "costs.cells" in text
    }
    assert readers == {"_costs"}
