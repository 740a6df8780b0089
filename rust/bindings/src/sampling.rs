//! Weights and samples.

use leastcost::Error;
use leastcost::resample::{self as core, Method, Stream};
use numpy::{PyArray1, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{self, Array, FloatArray, Floats};
use crate::errors::run_rows;
use crate::evaluate::OutcomesArgument;

#[pyfunction]
pub fn count_classes(positions: Array<'_, u16>, classes: usize) -> PyResult<Vec<usize>> {
    let values = arrays::slice(&positions)?;
    run_rows(positions.py(), values.len(), || leastcost::count_classes(values, classes))
}

#[pyclass(frozen, get_all)]
pub struct Mistakes {
    /// Each row's cost of a mistake, or 0 if that pays.
    weights: Py<PyArray1<f64>>,
    /// The number of rows whose mistakes pay.
    paying: usize,
    /// The sum of the weights for each class.
    sums: Vec<f64>,
}

#[pyfunction]
pub fn mistake_costs(
    outcomes: OutcomesArgument<'_>,
    right: Vec<usize>,
    out: Bound<'_, PyArray1<f64>>,
) -> PyResult<Mistakes> {
    let weights = arrays::output(out.to_dyn())?;
    let (paying, sums) = outcomes.run(|outcomes| {
        let paying = leastcost::evaluate::mistake_costs(&outcomes, &right, weights)?;
        Ok((paying, outcomes.sums_by_class(weights)?))
    })?;
    Ok(Mistakes { weights: out.unbind(), paying, sums })
}

/// Scales `factors`, which come from `mistake_costs`, in place.
#[pyfunction]
pub fn example_weights(outcomes: OutcomesArgument<'_>, factors: Array<'_, f64>) -> PyResult<()> {
    let factors = arrays::output(&factors)?;
    outcomes.run(|outcomes| outcomes.scale_to_weights(factors))
}

/// The state of NumPy's PCG64DXSM.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct StreamArgument {
    state: u128,
    inc: u128,
}

#[derive(FromPyObject)]
pub struct DrawArgument {
    method: String,
    size: usize,
    max_weight: Option<f64>,
    start: usize,
}

#[pyfunction]
pub fn resample<'py>(
    weights: &Bound<'py, PyAny>,
    draw: DrawArgument,
    stream: StreamArgument,
) -> PyResult<Bound<'py, PyArray1<isize>>> {
    let (py, array) = (weights.py(), FloatArray::require(weights)?);
    let DrawArgument { method, size, max_weight, start } = draw;
    let rows = run_rows(py, array.rows.max(size), || {
        let method = match method.as_str() {
            "rejection" => Method::Rejection { max_weight, start },
            "multinomial" => Method::Multinomial(size),
            "systematic" => Method::Systematic(size),
            "stratified" => Method::Stratified(size),
            "deterministic" => Method::Deterministic(size),
            "without_replacement" => Method::WithoutReplacement(size),
            _ => return Err(Error::Invalid("unknown sampling method")),
        };
        core::draw(array.values, method, &Stream::new(stream.state, stream.inc))
    })?;
    Ok(arrays::indices(py, rows))
}

#[pyfunction]
pub fn rebalance<'py>(
    classes: Array<'py, u16>,
    targets: Vec<usize>,
    weights: Option<Array<'_, f64>>,
    stream: Option<StreamArgument>,
) -> PyResult<Bound<'py, PyArray1<isize>>> {
    let (py, classes, weights) =
        (classes.py(), arrays::slice(&classes)?, weights.as_ref().map(arrays::slice).transpose()?);
    let stream = stream.map(|stream| Stream::new(stream.state, stream.inc));
    let rows =
        run_rows(py, targets.iter().copied().fold(classes.len(), usize::max), || match (&stream, weights) {
            (Some(stream), None) => core::rebalance_randomly(classes, &targets, stream),
            _ => core::rebalance_evenly(classes, &targets, weights, stream.as_ref()),
        })?;
    Ok(arrays::indices(py, rows))
}

/// `out` has the dtype of `posteriors`, whose one dimension, if they have one, is the second column.
#[pyfunction]
pub fn reweight(posteriors: &Bound<'_, PyAny>, weights: Vec<f64>, out: &Bound<'_, PyAny>) -> PyResult<()> {
    fn fill<T: leastcost::Real + numpy::Element>(
        array: FloatArray,
        weights: &[f64],
        out: &Array<'_, T>,
    ) -> PyResult<()> {
        let values = arrays::output(out)?;
        run_rows(out.py(), out.len(), || leastcost::reweight(array.posteriors(1)?, weights, values))
    }
    let array = FloatArray::require(posteriors)?;
    match array.floats()? {
        Floats::Single(_) => fill::<f32>(array, &weights, out.cast()?),
        Floats::Double(_) => fill::<f64>(array, &weights, out.cast()?),
    }
}
