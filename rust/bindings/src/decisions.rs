//! What is built on decisions: thresholds, other costs, tests and limits.

use leastcost::{allocate as limited, evaluate};
use numpy::{PyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{self, AmountArgument, Array, FloatArray, with_entries};
use crate::costs::Prepared;
use crate::engine::{EXACT_OVER_DECIDING, Engine};
use crate::errors::{run, run_rows};

/// How many times as long as deciding it may take to allocate.
const ALLOCATING_OVER_DECIDING: f64 = 20.0;

#[derive(FromPyObject)]
pub struct CellArgument {
    action: usize,
    column: usize,
}

#[pyfunction]
pub fn thresholds(
    costs: &Prepared,
    positive: CellArgument,
    amounts: Vec<AmountArgument<'_>>,
    out: Array<'_, f64>,
) -> PyResult<()> {
    let (costs, amounts, values) = (&costs.costs, arrays::amounts(&amounts)?, arrays::output(&out)?);
    run_rows(out.py(), out.len(), || {
        leastcost::thresholds(costs, positive.column, positive.action, &amounts, values)
    })
}

/// Totals over all rows.
#[pyclass(frozen, get_all)]
pub struct Flips {
    flipped: usize,
    regret: f64,
}

#[pyfunction]
pub fn sensitivity(
    posteriors: &Bound<'_, PyAny>,
    engine: &Engine,
    amounts: Vec<AmountArgument<'_>>,
    alternative: &Engine,
    alternative_amounts: Vec<AmountArgument<'_>>,
) -> PyResult<Flips> {
    let array = FloatArray::require(posteriors)?;
    let (amounts, others) = (arrays::amounts(&amounts)?, arrays::amounts(&alternative_amounts)?);
    let (kept, other) = ((&*engine.policy, &amounts[..]), (&*alternative.policy, &others[..]));
    let found = run(
        posteriors.py(),
        (1.0 + EXACT_OVER_DECIDING) * engine.nanos(array),
        || with_entries!(array.values, p => evaluate::sensitivity(array.posteriors(p, engine.single)?, kept, other)),
    )?;
    Ok(Flips { flipped: found.flipped, regret: found.regret })
}

#[pyfunction]
pub fn value_of_information(
    engine: &Engine,
    posteriors: &Bound<'_, PyAny>,
    amounts: Vec<AmountArgument<'_>>,
    likelihood: Array<'_, f64>,
    out: Array<'_, f64>,
) -> PyResult<()> {
    let (array, amounts) = (FloatArray::require(posteriors)?, arrays::amounts(&amounts)?);
    let (likelihood, values) = (arrays::slice(&likelihood)?, arrays::output(&out)?);
    run(out.py(), likelihood.len() as f64 * engine.nanos(array), || {
        with_entries!(array.values, p => {
            let posteriors = array.posteriors(p, engine.single)?;
            evaluate::value_of_information(&engine.policy, posteriors, &amounts, likelihood, values)
        })
    })
}

#[derive(FromPyObject)]
pub struct LimitArgument {
    action: usize,
    rows: usize,
}

#[pyclass(frozen, get_all)]
pub struct Allocated {
    decisions: Py<PyArray1<u16>>,
    prices: Vec<f64>,
}

#[pyfunction]
pub fn allocate(
    engine: &Engine,
    posteriors: &Bound<'_, PyAny>,
    amounts: Vec<AmountArgument<'_>>,
    limits: Vec<LimitArgument>,
) -> PyResult<Allocated> {
    let (py, array, amounts) =
        (posteriors.py(), FloatArray::require(posteriors)?, arrays::amounts(&amounts)?);
    let limits: Vec<_> = limits.iter().map(|limit| (limit.action, limit.rows)).collect();
    let found = run(py, ALLOCATING_OVER_DECIDING * engine.nanos(array), || {
        with_entries!(array.values, p => {
            limited::allocate(&engine.policy, array.posteriors(p, engine.single)?, &amounts, &limits)
        })
    })?;
    Ok(Allocated { decisions: PyArray1::from_vec(py, found.decisions).unbind(), prices: found.prices })
}
