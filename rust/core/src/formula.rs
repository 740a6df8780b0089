//! Amounts that are worked out from the given ones, a block of rows at a time.
//!
//! Cells stay linear, in these derived amounts, so the rule and the kernels never see a formula. A step
//! that is not finite gives NaN, and every later step keeps it, so they refuse that row as a bad amount.

use std::ops::Range;

use crate::costs::{Declared, check_row, check_rows};
use crate::error::require;
use crate::memory::zeroed;
use crate::simd::dispatch;
use crate::{Amount, Costs, Error, Result};

/// Rows that are worked out at once. Their values wait in the cache.
const BLOCK: usize = 1024;
/// Up to this many amounts, one row is worked out with no allocation.
const FEW: usize = 8;

/// What a step does to the value so far and its operand.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names describe the variants")]
pub enum Operation {
    Add,
    Multiply,
    Divide,
    Minimum,
    Maximum,
}

/// A value for each row, in `f64`.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    /// The same for all rows.
    Number(f64),
    /// The given amount at this position.
    Given(usize),
    /// A first value, and steps that are taken in order.
    Steps(Box<Formula>, Vec<(Operation, Formula)>),
}

impl Operation {
    #[inline(always)]
    fn apply(self, a: f64, b: f64) -> f64 {
        let or_nan = |value: f64| value + value * 0.0;
        match self {
            Self::Add => or_nan(a + b),
            Self::Multiply => or_nan(a * b),
            Self::Divide => or_nan(a / b),
            Self::Minimum => {
                if (a < b) | a.is_nan() {
                    a
                } else {
                    b
                }
            }
            Self::Maximum => {
                if (a > b) | a.is_nan() {
                    a
                } else {
                    b
                }
            }
        }
    }

    fn apply_to_all(self, values: &mut [f64], operand: Amount) {
        macro_rules! loops {
            ($($operation:ident)*) => {
                match (self, operand) {$(
                    (Self::$operation, Amount::All(b)) => {
                        dispatch!(_ => for a in values { *a = Self::$operation.apply(*a, b) })
                    }
                    (Self::$operation, Amount::Each(others)) => {
                        dispatch!(_ => for (a, &b) in values.iter_mut().zip(others) { *a = Self::$operation.apply(*a, b) })
                    }
                )*}
            };
        }
        loops!(Add Multiply Divide Minimum Maximum)
    }
}

impl Formula {
    /// The number of buffers that working it out takes, if it reads only so many amounts.
    fn depth(&self, given: usize) -> Option<usize> {
        match self {
            Self::Number(value) => value.is_finite().then_some(0),
            Self::Given(at) => (*at < given).then_some(0),
            Self::Steps(first, steps) => {
                let deeper = |most: usize, step: &(_, Self)| Some(most.max(step.1.depth(given)?));
                Some(1 + steps.iter().try_fold(first.depth(given)?, deeper)?)
            }
        }
    }

    #[inline(always)]
    fn value(&self, given: &[Amount], row: usize) -> f64 {
        fn taken(first: &Formula, steps: &[(Operation, Formula)], given: &[Amount], row: usize) -> f64 {
            steps.iter().fold(first.value(given, row), |a, (step, b)| step.apply(a, b.value(given, row)))
        }
        match self {
            Self::Number(value) => *value,
            Self::Given(at) => given[*at].get(row),
            Self::Steps(first, steps) => taken(first, steps, given, row),
        }
    }

    /// The values of `rows`. Those that are not at hand are written to `out`.
    fn values<'a>(
        &self,
        (given, rows): (&[Amount<'a>], &Range<usize>),
        out: &'a mut [f64],
        spare: &mut [f64],
    ) -> Amount<'a> {
        let (first, steps) = match self {
            Self::Number(value) => return Amount::All(*value),
            Self::Given(at) => return given[*at].part(rows.clone()),
            Self::Steps(first, steps) => (first, steps),
        };
        let (own, spare) = spare.split_at_mut(out.len());
        match first.values((given, rows), own, spare) {
            Amount::Each(values) => out.copy_from_slice(values),
            Amount::All(value) => out.fill(value),
        }
        for (operation, operand) in steps {
            operation.apply_to_all(out, operand.values((given, rows), own, spare));
        }
        Amount::Each(out)
    }
}

/// The amounts that calls pass, and from them each of those that the cells are linear in.
pub(crate) struct Formulas {
    pub given: Vec<Declared>,
    each: Vec<Formula>,
    depth: usize,
}

/// Takes the amounts that the cells are linear in, some rows in their numbering, and the number of row 0.
pub(crate) type Work<'a> = dyn FnMut(&[Amount], Range<usize>, usize) -> Result<()> + 'a;

impl Costs {
    /// Makes each amount of the cells one of `formulas`, in order; its name should be the formula's text.
    /// Calls then take the amounts `given`, each a name and whether it is signed.
    pub fn with_formulas(mut self, given: &[(&str, bool)], formulas: Vec<Formula>) -> Result<Self> {
        require(formulas.len() == self.declared.len(), "each amount of the cells needs a formula")?;
        let depth =
            formulas.iter().try_fold(0, |most, formula| formula.depth(given.len()).map(|own| own.max(most)));
        let depth = depth.ok_or(Error::Invalid("a formula has finite numbers and given amounts"))?;
        let given = given.iter().map(|&(name, signed)| Declared::new(name, signed)).collect();
        self.formulas = Some(Formulas { given, each: formulas, depth }.into());
        Ok(self)
    }

    /// Runs `work` on `rows`: all at once, unless there are formulas. A row with any bad amount has NaN in
    /// a derived one.
    pub(crate) fn in_blocks(&self, given: &[Amount], rows: Range<usize>, work: &mut Work) -> Result<()> {
        let Some(formulas) = &self.formulas else { return work(given, rows, 0) };
        let (count, most) = (formulas.each.len(), rows.len().min(BLOCK));
        let mut buffers = zeroed::<f64>((count + formulas.depth + 1) * most)?;
        for first in rows.clone().step_by(BLOCK) {
            let rows = first..rows.end.min(first + BLOCK);
            let (outs, spare) = buffers.split_at_mut(count * rows.len());
            let pairs = formulas.each.iter().zip(outs.chunks_exact_mut(rows.len()));
            let mut derived: Vec<_> =
                pairs.map(|(one, out)| one.values((given, &rows), out, spare)).collect();
            if !derived.is_empty() && check_rows(&formulas.given, given, rows.clone()).is_err() {
                for (at, marked) in spare[..rows.len()].iter_mut().enumerate() {
                    let is_valid = check_row(&formulas.given, given, first + at).is_ok();
                    *marked = if is_valid { derived[0].get(at) } else { f64::NAN };
                }
                derived[0] = Amount::Each(&spare[..rows.len()]);
            }
            work(&derived, 0..rows.len(), first).map_err(|error| match error {
                Error::Amount { row, name, .. } => formulas.refusal(given, first + row, name),
                other => other,
            })?;
        }
        Ok(())
    }

    /// As [`Costs::in_blocks`], and refuses bad amounts first.
    pub(crate) fn in_checked_blocks(
        &self,
        given: &[Amount],
        rows: Range<usize>,
        work: &mut Work,
    ) -> Result<()> {
        self.in_blocks(given, rows, &mut |amounts, rows, first| {
            self.check_rows(amounts, rows.clone())?;
            work(amounts, rows, first)
        })
    }
}

impl Formulas {
    /// Runs `work` on the amounts that the cells are linear in, for one row.
    #[inline]
    pub fn for_one_row<R>(&self, given: &[Amount], work: impl FnOnce(&[Amount]) -> Result<R>) -> Result<R> {
        let (mut few, mut many) = ([Amount::All(f64::NAN); FEW], Vec::new());
        let derived = few.get_mut(..self.each.len()).unwrap_or_else(|| {
            many.resize(self.each.len(), Amount::All(f64::NAN));
            &mut many
        });
        if check_row(&self.given, given, 0).is_ok() {
            derived.iter_mut().zip(&self.each).for_each(|(out, one)| *out = Amount::All(one.value(given, 0)));
        }
        work(derived).map_err(|error| match error {
            Error::Amount { name, .. } => self.refusal(given, 0, name),
            other => other,
        })
    }

    #[cold]
    fn refusal(&self, given: &[Amount], row: usize, text: String) -> Error {
        check_row(&self.given, given, row).err().unwrap_or(Error::Formula { row, text })
    }
}
