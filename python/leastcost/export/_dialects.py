"""How each engine spells SQL, and what it can bear."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal

from sqlglot import exp

from .._errors import LeastCostError, listed
from .._types import Label

_NUMBER = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$"


@dataclass(frozen=True)
class Dialect:
    name: str
    # The most values in one expression. Beyond them the engine fails or stalls.
    most_values: int
    # A column as a double, and whether it holds a number, where that cast would make one up.
    cast: str = "TRY_CAST({0} AS DOUBLE)"
    readable: str = ""
    # The cast for a column that may hold booleans, where the usual one cannot take them.
    flag: str = ""
    # A literal as a double, where an exponent does not make it one; and whether every literal needs that.
    double: str = ""
    always_casts: bool = False
    # What keeps the planner from writing a step's expressions out again wherever they are used.
    fence: str = ""
    # A value as it is, in a form that keeps a long step from being compiled as one method with the others.
    apart: str = "{}"
    # Whether a row is valid, for an engine that would repeat all that the first condition does not need.
    eager: str = "{valid}"
    # Whether a subquery of several steps can stand for one long expression.
    nests: bool = False
    # The longest statement that it takes.
    most_characters: float = math.inf
    # Scores under this count as 0, where a product that rounds to 0 is an error.
    tiny: float = 0.0
    least: str = "LEAST({})"
    greatest: str = "GREATEST({})"
    exp: str = "EXP({})"
    ln: str = "LN({})"

    def identifier(self, name: str) -> str:
        _check_text(name)
        if self.name in _SPARKS and "${" in name:
            raise LeastCostError(f"Spark would read the column {name!r} as a variable; rename it.")
        if self.name == "sqlite":  # It takes a name in double quotes for text, if there is no such column.
            return "`{}`".format(name.replace("`", "``"))
        if self.name in ("clickhouse", "bigquery"):  # Their names have the escapes of strings.
            return "`{}`".format(name.replace("\\", "\\\\").replace("`", "\\`"))
        return exp.Identifier(this=name, quoted=True).sql(self.name)

    def label(self, label: Label | None) -> str:
        if label is None or isinstance(label, bool):
            return "NULL" if label is None else str(label).upper()
        if not isinstance(label, str):
            return self.number(label, is_alone=True) if isinstance(label, float) else str(label)
        _check_text(label)
        # Spark would put a variable's value there.
        pieces = label.replace("${", "$\0{").split("\0") if self.name in _SPARKS else [label]
        texts = ", ".join(exp.Literal.string(piece).sql(self.name) for piece in pieces)
        return f"concat({texts})" if len(pieces) > 1 else texts

    def number(self, value: float, *, is_alone: bool = False) -> str:
        """Unless it `is_alone`, it meets a double, which sets the type."""
        if value < 0:
            return f"(-{self.number(-value, is_alone=is_alone)})"
        text = repr(value + 0.0).removesuffix(".0")
        if self.double and (is_alone or self.always_casts):
            return self.double.format(text)
        if value.is_integer() and value < 2**31 and not is_alone:
            return text
        if self.name == "sqlite" and not (value.is_integer() and value < 2**53):
            return _exact_ratio(value)
        return text if "e" in text or self.double else text + "e0"


# For engines that may work out a branch of CASE that is not taken.
_SAFE_LN, _SAFE_EXP = "LN(NULLIF(GREATEST({}, 0), 0))", "EXP(LEAST({}, 0))"
_SPARKS = ("spark", "databricks")
_POSTGRES = Dialect(
    "postgres",
    300,
    "CAST({0} AS float8)",
    flag="CASE {0}::text WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {0}::text::float8 END",
    double="{}::float8",
    fence=" OFFSET 0",
    nests=True,
    tiny=1e-280,
)
# Values that cannot be NULL compile to far less code, and Java does not optimise a long method.
_SPARK = Dialect(
    "spark",
    1500,
    "COALESCE(TRY_CAST({0} AS DOUBLE), DOUBLE('NaN'))",
    apart="zip_with(array({}), array(0), (a, b) -> a)[0]",
    exp="COALESCE(EXP({}), 0)",
)
_DIALECTS = [
    Dialect(
        "sqlite",
        50_000,
        "CAST({0} AS REAL)",
        "{0} <= CAST(9e999 AS REAL)",
        fence=" LIMIT -1 OFFSET 0",
        least="MIN({})",
        greatest="MAX({})",
    ),
    Dialect("duckdb", 50_000),
    _POSTGRES,
    Dialect(
        "mysql",
        50_000,
        "CAST(COALESCE({0}) AS DOUBLE)",  # An ENUM alone would give its index.
        f"(COERCIBILITY({{0}}) = 5 OR CAST({{0}} AS CHAR) REGEXP '{_NUMBER}')",
        fence=" LIMIT 18446744073709551615",
    ),
    _SPARK,
    # Its exp and log are good to nine digits. Its cast misrounds a long decimal, and gives an Enum's index.
    Dialect(
        "clickhouse",
        5000,
        "ifNull(if(match(toTypeName({0}), 'Decimal|Enum'), CAST(toString({0}) AS Nullable(Float64)), "
        "CAST({0} AS Nullable(Float64))), nan)",
        most_characters=2**18,
        eager="isFinite({wins}) AND {valid}",
        exp="pow(e(), {})",
        ln="(log2({}) * 0.6931471805599453)",
    ),
    Dialect("trino", 1500, most_characters=10**6),
    replace(_SPARK, name="databricks"),
    Dialect("bigquery", 5000, "SAFE_CAST({0} AS FLOAT64)", most_characters=10**6),
    Dialect(
        "snowflake",
        5000,
        "CAST({0} AS DOUBLE)",
        double="{}::DOUBLE",
        always_casts=True,
        ln=_SAFE_LN,
        exp=_SAFE_EXP,
    ),
    replace(
        _POSTGRES,
        name="redshift",
        most_values=5000,
        always_casts=True,
        flag="",
        fence="",
        nests=False,
        ln=_SAFE_LN,
        exp=_SAFE_EXP,
    ),
]


def dialect_named(name: object) -> Dialect:
    for dialect in _DIALECTS:
        if dialect.name == name:
            return dialect
    raise LeastCostError(
        f"the dialect {name!r} is not among those that are known to give the policy's decisions: "
        f"{', '.join(one.name for one in _DIALECTS)}. Use one of those names; or for another engine, to_onnx."
    )


def _check_text(text: str) -> None:
    if "\0" in text:
        raise LeastCostError(f"SQL cannot hold the NUL character in {listed([text])}; rename it.")


def _exact_ratio(value: float) -> str:
    """SQLite can misread the last digit of a decimal, but not an integer, and it divides correctly."""
    _, digits, exponent = Decimal(repr(value)).as_tuple()
    if len(digits) <= 15 and -15 <= int(exponent) < 0:
        return f"({''.join(map(str, digits))} / 1e{-int(exponent)})"
    if value in (1e290, 1e308):  # These are only bounds.
        return repr(value)
    fraction, power = math.frexp(value)
    text, power = f"CAST({int(math.ldexp(fraction, 53))} AS REAL)", power - 53
    while step := min(abs(power), 62):
        text += f" {'*' if power > 0 else '/'} {2**step}"
        power -= step if power > 0 else -step
    return f"({text})"
