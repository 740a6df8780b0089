//! The base class of `leastcost.Pacer`.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use leastcost::allocate::{Pace, Pacer};
use leastcost::{Amount, with_entries};
use pyo3::exceptions::PyRuntimeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyString;

use crate::arrays::{self, AmountArgument, Array, FloatArray};
use crate::costs::Prepared;
use crate::engine::{Engine, MOST_AMOUNTS, read_amounts};
use crate::errors::{run, translate};

/// A generous time for rationing one row.
const NANOS_PER_ROW: f64 = 50.0;

#[pyclass(subclass, frozen, module = "leastcost._leastcost")]
pub struct Pacing {
    engine: Py<Engine>,
    use_names: Vec<Py<PyString>>,
    pacer: Mutex<Pacer>,
    /// During a batch: its thread, on which signal handlers may run, and the pace before it.
    batch: Mutex<Option<(ThreadId, Pace)>>,
}

#[pymethods]
impl Pacing {
    #[new]
    fn new(engine: Bound<'_, Engine>, uses: &Prepared, total: f64, rows: f64, price: f64) -> PyResult<Self> {
        let (py, policy) = (engine.py(), engine.get().policy.clone());
        let pacer =
            Pace::new(total, rows, price).and_then(|pace| Pacer::new(policy, uses.costs().clone(), pace));
        Ok(Self {
            use_names: uses.costs().amounts().map(|one| PyString::intern(py, one.name()).unbind()).collect(),
            pacer: Mutex::new(pacer.map_err(|error| translate(py, error))?),
            batch: Mutex::default(),
            engine: engine.unbind(),
        })
    }

    /// The action for the next row, which then counts against the limit.
    ///
    /// Parameters
    /// ----------
    /// row : array of shape (k,), or mapping of class to number
    ///     One row's posteriors.
    /// amounts : mapping, optional
    ///     One number for each amount that the policy or the budget reads.
    ///
    /// Returns
    /// -------
    /// label
    ///
    /// Examples
    /// --------
    /// >>> import leastcost as lc
    /// >>> pacer = lc.Pacer(lc.Policy(lc.CostMatrix.binary(fp=1, fn=9)), capacity={1: 1}, rows=1)
    /// >>> pacer.decide_one([0.1, 0.9]), pacer.decide_one([0.1, 0.9])
    /// (1, 0)
    #[allow(clippy::doc_lazy_continuation, reason = "this is a Python docstring")]
    #[pyo3(signature = (row, amounts = None))]
    fn decide_one<'py>(
        this: &Bound<'py, Self>,
        row: &Bound<'py, PyAny>,
        amounts: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, own, mut numbers) = (this.py(), this.get(), [Amount::All(0.0); MOST_AMOUNTS]);
        let uses = match amounts {
            _ if own.use_names.is_empty() => Some(&[][..]),
            given => given.and_then(|given| read_amounts(&own.use_names, given, &mut numbers)),
        };
        let engine = own.engine.get();
        let found = uses.and_then(|uses| {
            engine.with_row(
                row,
                amounts,
                |values, amounts| with_entries!(values, p => own.lock(py).ok()?.decide_one(p, (amounts, uses)).ok()),
            )
        });
        match found {
            Some(Some(position)) => Ok(engine.labels[position].bind(py).clone()),
            // A refusal has changed nothing, and that layer words it.
            _ => this.call_method1(intern!(py, "_decide_any_row"), (row, amounts)),
        }
    }

    fn _decide(
        &self,
        posteriors: &Bound<'_, PyAny>,
        amounts: Vec<AmountArgument<'_>>,
        uses: Vec<AmountArgument<'_>>,
        out: Array<'_, u16>,
    ) -> PyResult<()> {
        let (py, engine, array) = (out.py(), self.engine.get(), FloatArray::require(posteriors)?);
        let (amounts, uses, out) =
            (arrays::amounts(&amounts)?, arrays::amounts(&uses)?, arrays::output(&out)?);
        let pacer = &mut *self.lock(py)?;
        *self.batch() = Some((thread::current().id(), pacer.pace.clone()));
        let result = run(py, (engine.nanos_per_row + NANOS_PER_ROW) * array.rows as f64, || {
            pacer.decide(array.posteriors(engine.single)?, (&amounts, &uses), out)
        });
        *self.batch() = None;
        result
    }

    /// What is left, and the price.
    fn _standing(&self, py: Python<'_>) -> PyResult<(f64, f64)> {
        self.read(py, |pace| (pace.left(), pace.price()))
    }

    fn _restart(&self, py: Python<'_>, total: f64, rows: f64) -> PyResult<()> {
        self.lock(py).map(|mut pacer| pacer.pace.restart(total, rows))
    }

    fn _stored(&self, py: Python<'_>) -> PyResult<Vec<f64>> {
        self.read(py, Pace::stored)
    }

    fn _restore(&self, py: Python<'_>, stored: Vec<f64>) -> PyResult<()> {
        self.lock(py)?.pace = Pace::restored(&stored).map_err(|error| translate(py, error))?;
        Ok(())
    }
}

impl Pacing {
    fn batch(&self) -> MutexGuard<'_, Option<(ThreadId, Pace)>> {
        self.batch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The pace before the batch that this thread has broken off, for which it cannot wait.
    fn interrupted(&self) -> Option<Pace> {
        self.batch().as_ref().filter(|batch| batch.0 == thread::current().id()).map(|batch| batch.1.clone())
    }

    fn read<R>(&self, py: Python<'_>, read: impl Fn(&Pace) -> R) -> PyResult<R> {
        self.interrupted().map_or_else(|| Ok(read(&self.lock(py)?.pace)), |pace| Ok(read(&pace)))
    }

    fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Pacer>> {
        match self.pacer.try_lock() {
            Ok(pacer) => Ok(pacer),
            Err(_) if self.interrupted().is_some() => Err(PyRuntimeError::new_err(
                "a signal handler cannot change a pacer in the middle of its batch. Set a flag there, and act on it \
                 between batches.",
            )),
            Err(_) => Ok(self.pacer.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)),
        }
    }
}
