"""The public names: their types and their examples."""

import doctest
import inspect
import typing
from pathlib import Path

import leastcost as lc
import pytest
import released

PUBLIC = dict(released.public_objects())
each_name = pytest.mark.parametrize("name", PUBLIC)


def annotated(value):
    """What a user could ask for the types of."""
    if inspect.isclass(value):
        return [value, *filter(inspect.isfunction, [value.__new__, value.__init__])]
    return list(filter(inspect.isfunction, [getattr(value, "fget", value)]))


@each_name
def test_type_hints_resolve_and_none_is_a_bare_any(name):
    for value in annotated(PUBLIC[name]):
        hints = typing.get_type_hints(value)
        assert [key for key, hint in hints.items() if hint is typing.Any and not key.startswith("_")] == []


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")])
def test_the_examples_in_docstrings(name):
    session = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, None)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session).failed == 0


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if callable(value)])
def test_help_is_enough_to_use_it(name):
    value, is_estimators = PUBLIC[name], name.startswith("leastcost.sklearn.") and name.count(".") == 3
    text = inspect.getdoc(value)
    assert "Examples\n" in text or is_estimators
    described = {
        word.strip("*") for line in text.splitlines() for word in line.partition(" : ")[0].split(", ")
    }
    parameters = {parameter for parameter, _, _ in released.parameters(value) or ()}
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    assert is_error or parameters - {"self", "_rates"} <= described
    if inspect.isfunction(value) and typing.get_type_hints(value)["return"] is not type(None):
        assert "Returns\n" in text or name.endswith("get_metadata_routing")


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
