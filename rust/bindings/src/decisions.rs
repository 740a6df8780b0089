//! What is built on decisions: thresholds, other costs and tests.

use leastcost::evaluate;
use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;

use crate::arrays::{self, AmountArgument, Array, FloatArray};
use crate::costs::Prepared;
use crate::engine::{EXACT_OVER_DECIDING, Engine};
use crate::errors::{run, run_rows};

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
    let (costs, amounts, values) = (costs.costs(), arrays::amounts(&amounts)?, arrays::output(&out)?);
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
        Ok(evaluate::flips(array.posteriors(engine.single)?, kept, (&engine.policy, &amounts), flipped)?
            .regret)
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
        let posteriors = array.posteriors(engine.single)?;
        evaluate::value_of_information(&engine.policy, posteriors, &amounts, likelihood, values)
    })
}
