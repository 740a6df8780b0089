//! A cost matrix's numbers, prepared once for all the calls that use it.

use std::sync::{Arc, Mutex, PoisonError};

use leastcost::{Costs, Formula, Operation, Options, Policy, Term};
use numpy::{PyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{Array, slice};
use crate::errors::{run_rows, translate};

#[derive(FromPyObject)]
struct AmountDeclaration {
    name: String,
    signed: bool,
}

#[derive(FromPyObject)]
enum FormulaArgument {
    Given { position: usize },
    Steps { operands: Vec<FormulaArgument>, operations: Vec<String> },
    Number(f64),
}

impl FormulaArgument {
    fn translated(self) -> Option<Formula> {
        let (mut operands, operations) = match self {
            Self::Given { position } => return Some(Formula::Given(position)),
            Self::Number(value) => return Some(Formula::Number(value)),
            Self::Steps { operands, operations } => (operands.into_iter().map(Self::translated), operations),
        };
        let operation = |name: &str| match name {
            "+" => Some(Operation::Add),
            "*" => Some(Operation::Multiply),
            "/" => Some(Operation::Divide),
            "min" => Some(Operation::Minimum),
            "max" => Some(Operation::Maximum),
            _ => None,
        };
        let first = Box::new(operands.next()??);
        let steps = operations.iter().zip(operands).map(|(name, operand)| operation(name).zip(operand));
        Some(Formula::Steps(first, steps.collect::<Option<_>>()?))
    }
}

/// The amounts that calls pass, and a formula in them for each amount of the cells.
#[derive(FromPyObject)]
struct DerivedArgument {
    given: Vec<AmountDeclaration>,
    formulas: Vec<FormulaArgument>,
}

fn pairs(amounts: &[AmountDeclaration]) -> Vec<(&str, bool)> {
    amounts.iter().map(|amount| (&amount.name[..], amount.signed)).collect()
}

/// An entry of each array for each term.
#[derive(FromPyObject)]
struct TermsArgument<'py> {
    amount: Array<'py, u32>,
    action: Array<'py, u32>,
    column: Array<'py, u32>,
    factor: Array<'py, f64>,
}

/// An array that rests on immutable bytes.
struct Sealed {
    values: &'static [f64],
    _array: Py<PyArrayDyn<f64>>,
}

impl AsRef<[f64]> for Sealed {
    fn as_ref(&self) -> &[f64] {
        self.values
    }
}

#[pyclass(frozen)]
pub struct Prepared {
    pub costs: Costs,
    pub amount_names: Vec<String>,
    /// Functions that take a matrix would otherwise build its policy on every call.
    last_policy: Mutex<Option<(Options, Arc<Policy>)>>,
}

#[pymethods]
impl Prepared {
    #[new]
    fn new(
        constant: Array<'_, f64>,
        mut amounts: Vec<AmountDeclaration>,
        terms: TermsArgument<'_>,
        derived: Option<DerivedArgument>,
    ) -> PyResult<Self> {
        let (py, classes) = (constant.py(), constant.shape().last().copied().unwrap_or(0));
        // SAFETY: the array is held beside the slice, and nothing can change or resize its bytes.
        let values = unsafe { &*std::ptr::from_ref(slice(&constant)?) };
        let sealed = Arc::new(Sealed { values, _array: constant.unbind() });
        let cells = slice(&terms.column)?.iter().zip(slice(&terms.action)?);
        let terms = cells.zip(slice(&terms.amount)?).zip(slice(&terms.factor)?).map(
            |(((&class, &action), &amount), &factor)| {
                (class as usize, Term { action: action as usize, amount: amount as usize, factor })
            },
        );
        let mut costs =
            Costs::shared(sealed, classes).and_then(|costs| costs.with_terms(&pairs(&amounts), terms));
        if let Some(DerivedArgument { given, formulas }) = derived {
            let formulas = formulas.into_iter().filter_map(FormulaArgument::translated).collect();
            (costs, amounts) = (costs.and_then(|costs| costs.with_formulas(&pairs(&given), formulas)), given);
        }
        Ok(Self {
            costs: costs.map_err(|error| translate(py, error))?,
            amount_names: amounts.into_iter().map(|amount| amount.name).collect(),
            last_policy: Mutex::default(),
        })
    }
}

impl Prepared {
    pub fn policy(&self, py: Python<'_>, options: Options) -> PyResult<Arc<Policy>> {
        let last = || self.last_policy.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, policy)) = last().as_ref().filter(|(known, _)| *known == options) {
            return Ok(policy.clone());
        }
        let cells = self.costs.actions() * self.costs.classes();
        let policy = Arc::new(run_rows(py, cells, || Policy::new(self.costs.clone(), options.clone()))?);
        *last() = Some((options, policy.clone()));
        Ok(policy)
    }
}
