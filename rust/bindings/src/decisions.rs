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

/// The total regret of the decisions `kept`, by the engine's costs.
#[pyfunction]
pub fn flips(
    engine: &Engine,
    posteriors: &Bound<'_, PyAny>,
    amounts: Vec<AmountArgument<'_>>,
    kept: Array<'_, u16>,
    flipped: Array<'_, bool>,
) -> PyResult<f64> {
    let (array, amounts) = (FloatArray::require(posteriors)?, arrays::amounts(&amounts)?);
    let (kept, flipped) = (arrays::slice(&kept)?, arrays::output(&flipped)?);
    run(posteriors.py(), EXACT_OVER_DECIDING * engine.nanos(array), || {
        with_entries!(array.values, p => {
            Ok(evaluate::flips(array.posteriors(p, engine.single)?, kept, (&engine.policy, &amounts), flipped)?.regret)
        })
    })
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
