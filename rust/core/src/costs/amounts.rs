//! The values of amounts that a call passes, and which of them are valid.

use std::ops::Range;

use super::formula::Variable;
use crate::{Error, Result};

/// The values of one amount.
#[derive(Clone, Copy, Debug)]
pub enum Amount<'a> {
    /// One value for each row.
    Each(&'a [f64]),
    /// The same value for all rows.
    All(f64),
}

impl Amount<'_> {
    pub(crate) fn part(self, rows: Range<usize>) -> Self {
        if let Self::Each(values) = self { Self::Each(&values[rows]) } else { self }
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize) -> f64 {
        match *self {
            Self::Each(values) => values[row],
            Self::All(value) => value,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Declared {
    pub variable: Variable,
    /// The least value allowed.
    pub lowest: f64,
    /// The greatest size of its factors.
    pub largest_factor: f64,
}

impl Declared {
    pub fn new(variable: Variable) -> Self {
        Self { lowest: if variable.is_signed() { f64::MIN } else { 0.0 }, variable, largest_factor: 0.0 }
    }
}

#[inline(always)]
pub(super) fn check_row(declared: &[Declared], amounts: &[Amount], row: usize) -> Result<()> {
    for (amount, declared) in amounts.iter().zip(declared) {
        let value = amount.get(row);
        if !(declared.lowest..=f64::MAX).contains(&value) {
            return Err(Error::Amount { row, name: declared.variable.name().into(), value });
        }
    }
    Ok(())
}
