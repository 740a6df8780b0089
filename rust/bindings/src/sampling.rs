//! Labels, weights and samples.

use leastcost::Error;
use leastcost::resample::{self as core, Stream};
use numpy::{PyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{self, Array, FloatArray, Floats, with_element, with_floats};
use crate::errors::run_rows;
use crate::evaluate::OutcomesArgument;

/// The first row with an unknown label, if there is one.
#[pyfunction]
pub fn encode_labels(
    values: &Bound<'_, PyAny>,
    labels: &Bound<'_, PyAny>,
    positions: Vec<u16>,
    out: Array<'_, u16>,
) -> PyResult<Option<usize>> {
    let (py, out) = (out.py(), arrays::output(&out)?);
    with_element!(values, [i64, i32, i16, i8, u64, u32, u16, u8, f64, f32], values => {
        let (values, labels) = (arrays::slice(values)?, arrays::slice(labels.cast()?)?);
        run_rows(py, values.len(), || match leastcost::encode_labels(values, labels, &positions, out) {
            Err(Error::Label { row }) => Ok(Some(row)),
            other => other.map(|()| None),
        })
    })
}

#[pyfunction]
pub fn count_classes(positions: Array<'_, u16>, classes: usize) -> PyResult<Vec<usize>> {
    let values = arrays::slice(&positions)?;
    run_rows(positions.py(), values.len(), || leastcost::count_classes(values, classes))
}

/// The number of rows whose mistakes pay, and the sum of `out` for each class.
#[pyfunction]
pub fn mistake_costs(
    outcomes: OutcomesArgument<'_>,
    right: Vec<usize>,
    out: Array<'_, f64>,
) -> PyResult<(usize, Vec<f64>)> {
    let out = arrays::output(&out)?;
    outcomes.run(|outcomes| {
        Ok((leastcost::evaluate::mistake_costs(&outcomes, &right, out)?, outcomes.sums_by_class(out)?))
    })
}

/// Scales `factors`, which come from `mistake_costs`, in place.
#[pyfunction]
pub fn example_weights(outcomes: OutcomesArgument<'_>, factors: Array<'_, f64>) -> PyResult<()> {
    let factors = arrays::output(&factors)?;
    outcomes.run(|outcomes| outcomes.scale_to_weights(factors))
}

#[pyfunction]
pub fn resample<'py>(
    weights: &Bound<'py, PyAny>,
    method: &str,
    size: usize,
    stream: (u128, u128),
    max_weight: Option<f64>,
    start: usize,
) -> PyResult<Bound<'py, PyArray1<isize>>> {
    let (py, array, stream) = (weights.py(), FloatArray::require(weights)?, Stream::new(stream.0, stream.1));
    let rows = run_rows(py, array.rows().max(size), || {
        with_floats!(array.values, weights => match method {
            "rejection" => core::rejection(weights, &stream, max_weight, start),
            "multinomial" => core::multinomial(weights, size, &stream),
            "systematic" => core::systematic(weights, size, &stream),
            "deterministic" => core::deterministic(weights, size),
            "without_replacement" => core::without_replacement(weights, size, &stream),
            _ => Err(Error::Invalid("unknown sampling method")),
        })
    })?;
    Ok(arrays::indices(py, rows))
}

#[pyfunction]
pub fn rebalance<'py>(
    classes: Array<'py, u16>,
    targets: Vec<usize>,
    weights: Option<Array<'_, f64>>,
    stream: Option<(u128, u128)>,
) -> PyResult<Bound<'py, PyArray1<isize>>> {
    let (py, classes, weights) =
        (classes.py(), arrays::slice(&classes)?, weights.as_ref().map(arrays::slice).transpose()?);
    let stream = stream.map(|(state, increment)| Stream::new(state, increment));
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
        p: &[T],
        weights: &[f64],
        out: &Array<'_, T>,
    ) -> PyResult<()> {
        let values = arrays::output(out)?;
        run_rows(out.py(), out.len(), || leastcost::reweight(array.posteriors(p, 1)?, weights, values))
    }
    let array = FloatArray::require(posteriors)?;
    match array.values {
        Floats::Single(p) => fill(array, p, &weights, out.cast()?),
        Floats::Double(p) => fill(array, p, &weights, out.cast()?),
    }
}
