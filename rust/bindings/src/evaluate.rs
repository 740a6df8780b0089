//! Totals and sweeps over rows whose classes are known.

use leastcost::evaluate::{Decisions, Outcomes, Sweep};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::arrays::{self, AmountArgument, Array, CostsArgument, FloatArray, with_floats};
use crate::errors::run_rows;

/// The costs, each row's class, the amounts and the weights.
#[derive(FromPyObject)]
pub struct OutcomesArgument<'py>(
    CostsArgument<'py>,
    Array<'py, u16>,
    Vec<AmountArgument<'py>>,
    Option<Array<'py, f64>>,
);

impl OutcomesArgument<'_> {
    pub fn run<R: Send>(&self, work: impl FnOnce(Outcomes) -> leastcost::Result<R> + Send) -> PyResult<R> {
        let (costs, classes, amounts) = (self.0.build()?, arrays::slice(&self.1)?, arrays::amounts(&self.2)?);
        let weights = self.3.as_ref().map(arrays::slice).transpose()?;
        run_rows(self.1.py(), classes.len(), || work(Outcomes::new(&costs, classes, &amounts, weights)?))
    }
}

#[derive(FromPyObject)]
pub enum DecisionsArgument<'py> {
    Each(Array<'py, u16>),
    All(usize),
}

/// Each total as floats whose exact sum it is, and the total weight. `None` is perfect decisions.
#[pyfunction]
pub fn totals(
    outcomes: OutcomesArgument<'_>,
    decisions: Vec<Option<DecisionsArgument<'_>>>,
) -> PyResult<(Vec<Vec<f64>>, f64)> {
    let mut borrowed = Vec::new();
    for decisions in &decisions {
        borrowed.push(match decisions {
            Some(DecisionsArgument::Each(actions)) => Decisions::Each(arrays::slice(actions)?),
            Some(DecisionsArgument::All(action)) => Decisions::All(*action),
            None => Decisions::Perfect,
        });
    }
    outcomes.run(|outcomes| {
        let totals = borrowed.into_iter().map(|decisions| Ok(outcomes.total(decisions)?.parts()));
        Ok((totals.collect::<leastcost::Result<_>>()?, outcomes.total_weight()?))
    })
}

#[pyfunction]
pub fn difference(
    outcomes: OutcomesArgument<'_>,
    a: Array<'_, u16>,
    b: Array<'_, u16>,
) -> PyResult<(f64, f64)> {
    let (a, b) = (arrays::slice(&a)?, arrays::slice(&b)?);
    outcomes.run(|outcomes| outcomes.difference(a, b))
}

/// The threshold, its total cost, the total weight, and the scores' ranking statistic.
#[pyfunction]
pub fn best_threshold(
    outcomes: OutcomesArgument<'_>,
    scores: &Bound<'_, PyAny>,
    action: usize,
) -> PyResult<(f64, f64, f64, f64)> {
    let scores = FloatArray::require(scores)?.values;
    outcomes.run(|outcomes| {
        with_floats!(scores, scores => {
            let sweep = Sweep::new(outcomes, scores, action)?;
            let (threshold, total) = sweep.best()?;
            Ok((threshold, total, outcomes.total_weight()?, sweep.ranking_z))
        })
    })
}

type Column<'py> = Bound<'py, PyArray1<f64>>;

/// Every threshold, their total costs, and the total weight.
#[pyfunction]
pub fn threshold_curve<'py>(
    outcomes: OutcomesArgument<'_>,
    scores: &Bound<'py, PyAny>,
    action: usize,
) -> PyResult<(Column<'py>, Column<'py>, f64)> {
    let (py, scores) = (scores.py(), FloatArray::require(scores)?.values);
    let ((thresholds, totals), weight) = outcomes.run(|outcomes| {
        Ok((
            with_floats!(scores, scores => Sweep::new(outcomes, scores, action)?.curve()?),
            outcomes.total_weight()?,
        ))
    })?;
    Ok((PyArray1::from_vec(py, thresholds), PyArray1::from_vec(py, totals), weight))
}

#[pyfunction]
pub fn roc_hull(
    is_positive: Array<'_, u16>,
    scores: &Bound<'_, PyAny>,
    weights: Option<Array<'_, f64>>,
) -> PyResult<Vec<(f64, f64, f64)>> {
    let (py, is_positive, scores) =
        (scores.py(), arrays::slice(&is_positive)?, FloatArray::require(scores)?.values);
    let weights = weights.as_ref().map(arrays::slice).transpose()?;
    let hull = run_rows(
        py,
        is_positive.len(),
        || with_floats!(scores, scores => leastcost::evaluate::roc_hull(is_positive, scores, weights)),
    )?;
    Ok(hull.into_iter().map(|corner| (corner.threshold, corner.negatives, corner.positives)).collect())
}
