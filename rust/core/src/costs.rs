//! Cost matrices whose cells may be linear in amounts that differ by row.

use std::ops::Range;

use crate::error::require;
use crate::memory::push;
use crate::simd::dispatch;
use crate::table::Table;
use crate::{Error, Result};

/// The most classes, and the most actions, that a matrix may have.
pub const MAX_LABELS: usize = 16_384;
const MAX_COST: f64 = 1e300;

/// The values of one amount.
#[derive(Clone, Copy, Debug)]
pub enum Amount<'a> {
    /// One value for each row.
    Each(&'a [f64]),
    /// The same value for all rows.
    All(f64),
}

impl Amount<'_> {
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
    name: String,
    /// The least value allowed.
    pub lowest: f64,
}

/// A multiple of an amount, added to one action's cost.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub action: usize,
    pub amount: usize,
    pub factor: f64,
}

/// The cost of each action on each class.
#[derive(Clone)]
pub struct Costs {
    pub(crate) constant: Table,
    pub(crate) declared: Vec<Declared>,
    /// For each class, its terms in the order of the amounts.
    pub(crate) terms: Vec<Vec<Term>>,
}

impl Costs {
    /// `values` holds one action after another, each with a cost for every class.
    pub fn new(values: &[f64], classes: usize) -> Result<Self> {
        let actions = values.len() / classes.max(1);
        let sized = [classes, actions].iter().all(|count| (2..=MAX_LABELS).contains(count));
        require(sized, "a cost matrix has from 2 to 16,384 classes and actions")?;
        check_cells(values, actions * classes)?;
        let constant = Table::from_fn(actions, classes, |action, class| values[action * classes + class])?;
        Ok(Self { constant, declared: Vec::new(), terms: vec![Vec::new(); classes] })
    }

    /// Adds `factors`, laid out as in [`Costs::new`], times an amount. Calls then take the amounts
    /// in the order in which they were added. Negative values are refused unless `signed`.
    pub fn with_amount(mut self, name: &str, signed: bool, factors: &[f64]) -> Result<Self> {
        let (classes, amount) = (self.classes(), self.declared.len());
        check_cells(factors, self.actions() * classes)?;
        for (cell, &factor) in factors.iter().enumerate().filter(|(_, factor)| **factor != 0.0) {
            push(&mut self.terms[cell % classes], Term { action: cell / classes, amount, factor })?;
        }
        self.declared.push(Declared { name: name.into(), lowest: if signed { f64::MIN } else { 0.0 } });
        Ok(self)
    }

    /// The number of actions.
    #[inline]
    pub fn actions(&self) -> usize {
        self.constant.actions
    }

    /// The number of classes.
    #[inline]
    pub fn classes(&self) -> usize {
        self.constant.classes
    }

    #[inline]
    pub(crate) fn is_constant(&self) -> bool {
        self.declared.is_empty()
    }

    #[inline(always)]
    pub(crate) fn cell(&self, action: usize, class: usize, amounts: &[Amount], row: usize) -> f64 {
        let mut cost = self.constant.get(action, class);
        for term in &self.terms[class] {
            // A select, not a branch: which action a row took is unpredictable.
            let factor = if term.action == action { term.factor } else { 0.0 };
            cost += factor * amounts[term.amount].get(row);
        }
        cost
    }

    /// Writes each action's cost on `class` to `out`, and returns the least.
    #[inline(always)]
    pub(crate) fn cells(&self, class: usize, amounts: &[Amount], row: usize, out: &mut [f64]) -> f64 {
        for (action, cost) in out.iter_mut().enumerate() {
            *cost = self.constant.get(action, class);
        }
        for term in &self.terms[class] {
            out[term.action] += term.factor * amounts[term.amount].get(row);
        }
        out.iter().fold(f64::INFINITY, |least, &cost| if cost < least { cost } else { least })
    }

    #[inline]
    pub(crate) fn check_lengths(&self, amounts: &[Amount], rows: usize) -> Result<()> {
        let fits = |amount: &Amount| !matches!(amount, Amount::Each(values) if values.len() != rows);
        require(
            amounts.len() == self.declared.len() && amounts.iter().all(fits),
            "each amount of the costs needs one value, or one for each row",
        )
    }

    #[inline(always)]
    pub(crate) fn check_row(&self, amounts: &[Amount], row: usize) -> Result<()> {
        for (amount, declared) in amounts.iter().zip(&self.declared) {
            let value = amount.get(row);
            if !(declared.lowest..=f64::MAX).contains(&value) {
                return Err(Error::Amount { row, name: declared.name.clone(), value });
            }
        }
        Ok(())
    }

    pub(crate) fn check_rows(&self, amounts: &[Amount], mut rows: Range<usize>) -> Result<()> {
        let valid = |(amount, declared): (&Amount, &Declared)| {
            let allowed = |value: f64| (value >= declared.lowest) & (value <= f64::MAX);
            match amount {
                Amount::Each(values) => {
                    let values = &values[rows.clone()];
                    dispatch!(_ => values.iter().fold(0, |bad, &value| bad | u64::from(!allowed(value)))) == 0
                }
                Amount::All(value) => allowed(*value),
            }
        };
        if amounts.iter().zip(&self.declared).all(valid) {
            return Ok(());
        }
        rows.try_for_each(|row| self.check_row(amounts, row))
    }
}

fn check_cells(values: &[f64], expected: usize) -> Result<()> {
    require(values.len() == expected, "a cost matrix has one value for each action and class")?;
    require(values.iter().all(|value| value.abs() <= MAX_COST), "costs are numbers up to 1e300 in size")
}
