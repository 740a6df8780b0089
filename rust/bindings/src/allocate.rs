//! Decisions within limits.

use leastcost::allocate::{Budget, Limits, Spending, allocate_within};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::{self, AmountArgument, Array, FloatArray};
use crate::costs::Prepared;
use crate::engine::Engine;
use crate::errors::run;

/// How many times as long as deciding it may take to allocate.
const ALLOCATING_OVER_DECIDING: f64 = 20.0;

#[derive(FromPyObject)]
pub struct BudgetArgument<'py> {
    prepared: Bound<'py, Prepared>,
    amounts: Vec<AmountArgument<'py>>,
    totals: Array<'py, f64>,
}

#[derive(FromPyObject)]
pub struct LimitsArgument<'py> {
    actions: Vec<usize>,
    places: Array<'py, usize>,
    budget: Option<BudgetArgument<'py>>,
    groups: usize,
    group_of: Array<'py, usize>,
}

/// The last three have an entry for each group, if there is a budget.
#[pyclass(frozen, get_all)]
pub struct Allocated {
    decisions: Py<PyArray1<u16>>,
    prices: Py<PyArray1<f64>>,
    spent: Vec<f64>,
    budget_prices: Vec<f64>,
    gaps: Vec<f64>,
}

#[pyfunction]
pub fn allocate(
    engine: &Engine,
    posteriors: &Bound<'_, PyAny>,
    amounts: Vec<AmountArgument<'_>>,
    limits: LimitsArgument<'_>,
) -> PyResult<Allocated> {
    let (py, array, amounts) =
        (posteriors.py(), FloatArray::require(posteriors)?, arrays::amounts(&amounts)?);
    let (use_amounts, mut budget) =
        (arrays::amounts(limits.budget.as_ref().map_or(&[], |b| &b.amounts))?, None);
    if let Some(given) = &limits.budget {
        let totals = arrays::slice(&given.totals)?;
        budget = Some(Budget { uses: given.prepared.get().costs(), amounts: &use_amounts, totals });
    }
    let (places, group_of) = (arrays::slice(&limits.places)?, arrays::slice(&limits.group_of)?);
    let limits = Limits { actions: &limits.actions, places, budget, groups: limits.groups, group_of };
    let found = run(py, ALLOCATING_OVER_DECIDING * engine.nanos(array), || {
        allocate_within(&engine.policy, array.posteriors(engine.single)?, &amounts, limits)
    })?;
    let each = |field: fn(&Spending) -> f64| found.spending.iter().map(field).collect();
    Ok(Allocated {
        spent: each(|one| one.spent),
        budget_prices: each(|one| one.price),
        gaps: each(|one| one.gap),
        decisions: PyArray1::from_vec(py, found.decisions).unbind(),
        prices: PyArray1::from_vec(py, found.prices).unbind(),
    })
}
