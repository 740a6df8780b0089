//! Rows whose classes are known, and the exact total cost of decisions on them.

use std::ops::Range;

use crate::error::require;
use crate::numeric::count::{Histogram, all_below};
use crate::numeric::weights::largest_weight;
use crate::runtime::interrupts::poll_at;
use crate::runtime::memory::collect;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Amount, Costs, Error, ExactSum, Result};

/// Up to this many cells, rows are counted by cell and each cost is added once.
const MOST_COUNTED_CELLS: usize = 1 << 12;
/// More than the relative error of a plain sum of `2^32` rows.
const ROUGH: f64 = 1e-6;

/// What was done with each row.
#[derive(Clone, Copy)]
pub enum Decisions<'a> {
    /// An action's position for each row.
    Each(&'a [u16]),
    /// The same action for all rows.
    All(usize),
    /// The cheapest action for each row's true class.
    Perfect,
}

/// The true classes of some rows, with their costs and weights.
#[derive(Clone, Copy)]
pub struct Outcomes<'a> {
    pub(super) costs: &'a Costs,
    pub(super) classes: &'a [u16],
    amounts: &'a [Amount<'a>],
    pub(super) weights: Option<&'a [f64]>,
}

/// The cells of some rows, which are numbered as in the whole.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    costs: &'a Costs,
    classes: &'a [u16],
    amounts: &'a [Amount<'a>],
    first: usize,
}

impl Cells<'_> {
    #[inline(always)]
    pub fn cost(&self, action: usize, row: usize) -> f64 {
        self.costs.cell(action, self.classes[row].into(), self.amounts, row - self.first)
    }

    /// Writes each action's cost on the row's class to `out`.
    #[inline(always)]
    pub fn every(&self, row: usize, out: &mut [f64]) {
        self.costs.cells(self.classes[row].into(), self.amounts, row - self.first, out);
    }
}

/// Adds one term for each row.
#[inline(always)]
fn add_rows(sum: &mut ExactSum, rows: Range<usize>, term: impl Fn(usize) -> f64) -> Result<()> {
    for row in rows {
        let term = term(row);
        if !term.is_finite() {
            return Err(Error::Overflow { row });
        }
        sum.add(term);
    }
    Ok(())
}

/// The exact sum of one term for each of so many rows.
pub(super) fn sum_of(rows: usize, term: impl Fn(usize) -> f64 + Sync) -> Result<f64> {
    let parts = Split::new(rows, nanos::STEP, 1).map(|rows| {
        let mut sum = ExactSum::default();
        add_rows(&mut sum, rows, &term).map(|()| sum)
    })?;
    Ok(parts.into_iter().sum::<ExactSum>().value())
}

impl<'a> Outcomes<'a> {
    /// Checks the classes, the amounts and the weights.
    pub fn new(
        costs: &'a Costs,
        classes: &'a [u16],
        amounts: &'a [Amount<'a>],
        weights: Option<&'a [f64]>,
    ) -> Result<Self> {
        require(all_below(classes, costs.classes()), "a position is not that of a class")?;
        costs.check_lengths(amounts, classes.len())?;
        Split::new(classes.len(), nanos::SCAN * amounts.len() as f64, 1)
            .map(|rows| costs.in_checked_blocks(amounts, rows, &mut |_, _, _| Ok(())))?;
        if let Some(weights) = weights {
            require(weights.len() == classes.len(), "each row needs one weight")?;
            largest_weight(weights, f64::MAX)?;
        }
        Ok(Self { costs, classes, amounts, weights })
    }

    #[inline(always)]
    pub(super) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    fn in_blocks(
        &self,
        rows: Range<usize>,
        mut work: impl FnMut(Cells, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        self.costs.in_blocks(self.amounts, rows, &mut |amounts, rows, first| {
            work(
                Cells { costs: self.costs, classes: self.classes, amounts, first },
                first + rows.start..first + rows.end,
            )
        })
    }

    /// Writes one value for each of `rows`, which must be finite.
    pub(super) fn fill(
        &self,
        rows: Range<usize>,
        out: &mut [f64],
        mut value: impl FnMut(Cells, usize) -> f64,
    ) -> Result<()> {
        let start = rows.start;
        self.in_blocks(rows, |cells, rows| {
            out[rows.start - start..].iter_mut().zip(rows).try_for_each(|(out, row)| {
                *out = value(cells, row);
                if out.is_finite() { Ok(()) } else { Err(Error::Overflow { row }) }
            })
        })
    }

    /// The exact sum of one term for each row.
    fn sum(&self, nanos_per_row: f64, term: impl Fn(Cells, usize) -> f64 + Sync) -> Result<ExactSum> {
        let parts = Split::new(self.classes.len(), nanos_per_row, 1).map(|rows| {
            let mut sum = ExactSum::default();
            self.in_blocks(rows, |cells, rows| add_rows(&mut sum, rows, |row| term(cells, row)))?;
            Ok(sum)
        })?;
        Ok(parts.into_iter().sum())
    }

    /// The sum of the weights; without them, the number of rows.
    pub fn total_weight(&self) -> Result<f64> {
        match self.weights {
            Some(weights) => sum_of(weights.len(), |row| weights[row]),
            None => Ok(self.classes.len() as f64),
        }
    }

    fn check(&self, actions: &[u16]) -> Result<()> {
        require(
            actions.len() == self.classes.len() && all_below(actions, self.costs.actions()),
            "each row needs one action",
        )
    }

    /// The sum of weight times cost.
    pub fn total(&self, decisions: Decisions) -> Result<ExactSum> {
        match decisions {
            Decisions::Each(actions) => {
                self.check(actions)?;
                self.total_by(
                    |row| actions[row],
                    |start, out| out.copy_from_slice(&actions[start..][..out.len()]),
                )
            }
            Decisions::All(action) => {
                require(action < self.costs.actions(), "a position is not that of an action")?;
                self.total_by(|_| action as u16, |_, out| out.fill(action as u16))
            }
            Decisions::Perfect => {
                let (costs, fixed) = (self.costs, self.costs.cheapest_fixed());
                self.sum(nanos::CELL * (1.0 + self.terms_per_class()), |cells, row| {
                    let class = self.classes[row].into();
                    self.weight(row) * costs.cheapest(class, &fixed, cells.amounts, row - cells.first)
                })
            }
        }
    }

    /// Writes each row's cost, without its weight, to `out`.
    pub fn row_costs(&self, actions: &[u16], out: &mut [f64]) -> Result<()> {
        self.check(actions)
            .and(require(out.len() == actions.len(), "the output needs one entry for each row"))?;
        let filled = Split::new(out.len(), nanos::CELL, 1).fill(out, 1, |rows, out| {
            self.fill(rows, out, |cells, row| cells.cost(actions[row].into(), row))
        });
        filled.map(drop)
    }

    fn terms_per_class(&self) -> f64 {
        self.costs.terms.iter().map(Vec::len).sum::<usize>() as f64 / self.costs.classes() as f64
    }

    /// The actions that may have the least total if taken for all rows: those that a rough total leaves in.
    pub fn contenders(&self) -> Result<Vec<usize>> {
        let (costs, mut weights) = (self.costs, vec![0.0; self.costs.classes()]);
        // For each class, each of its amounts with its weighted sum and the same of its size.
        let mut sums: Vec<Vec<(usize, f64, f64)>> = Vec::new();
        for terms in costs.terms.iter() {
            let mut own = collect(terms.iter().map(|term| (term.amount, 0.0, 0.0)))?;
            own.sort_unstable_by_key(|sum| sum.0);
            own.dedup();
            own.shrink_to_fit();
            sums.push(own);
        }
        let mut may_overflow = false;
        self.in_blocks(0..self.classes.len(), |cells, mut rows| {
            rows.try_for_each(|row| {
                let class = usize::from(self.classes[row]);
                weights[class] += self.weight(row);
                for (amount, sum, size) in &mut sums[class] {
                    let value = cells.amounts[*amount].get(row - cells.first);
                    may_overflow |= value.abs() * costs.declared[*amount].largest_factor > 1e300;
                    (*sum, *size) = (*sum + self.weight(row) * value, *size + self.weight(row) * value.abs());
                }
                poll_at(row)
            })
        })?;
        let present: Vec<usize> = (0..costs.classes()).filter(|&class| weights[class] != 0.0).collect();
        let of_constants = |action| {
            let parts = present.iter().map(|&class| weights[class] * costs.constant(action, class));
            parts.fold((0.0, 0.0), |(total, size), part| (total + part, size + part.abs()))
        };
        let mut totals: Vec<(f64, f64)> = (0..costs.actions()).map(of_constants).collect();
        for (terms, sums) in costs.terms.iter().zip(&sums) {
            for term in terms {
                let ((_, sum, size), total) =
                    (sums[sums.partition_point(|sum| sum.0 < term.amount)], &mut totals[term.action]);
                *total = (total.0 + term.factor * sum, total.1 + term.factor.abs() * size);
            }
        }
        let error = |size: f64| ROUGH * size + f64::MIN_POSITIVE;
        let ceiling = totals.iter().map(|&(total, size)| total + error(size)).fold(f64::INFINITY, f64::min);
        let is_out = |(total, size): (f64, f64)| !may_overflow && total - error(size) > ceiling;
        Ok((0..costs.actions()).filter(|&action| !is_out(totals[action])).collect())
    }

    /// `action` gives one row's action, and `actions` writes those of the rows from a start.
    fn total_by(
        &self,
        action: impl Fn(usize) -> u16 + Sync,
        actions: impl Fn(usize, &mut [u16]) + Sync,
    ) -> Result<ExactSum> {
        let (width, cells) = (self.costs.classes(), self.costs.classes() * self.costs.actions());
        if self.weights.is_some() || !self.costs.is_constant() || cells > MOST_COUNTED_CELLS {
            return self
                .sum(nanos::CELL, |cells, row| self.weight(row) * cells.cost(action(row).into(), row));
        }
        let parts = Split::new(self.classes.len(), nanos::LOOK_UP, 1).map(|rows| {
            let (mut histogram, mut keys) = (Histogram::new(cells)?, [0; 1024]);
            for (start, classes) in
                rows.clone().step_by(keys.len()).zip(self.classes[rows].chunks(keys.len()))
            {
                let (keys, width) = (&mut keys[..classes.len()], width as u16);
                actions(start, keys);
                keys.iter_mut().zip(classes).for_each(|(key, class)| *key = *key * width + class);
                histogram.add(keys);
            }
            let mut sum = ExactSum::default();
            for cell in 0..cells {
                // A task has far fewer than 2^32 rows.
                sum.add_times(self.costs.constant(cell / width, cell % width), histogram.count(cell) as u32);
            }
            Ok(sum)
        })?;
        Ok(parts.into_iter().sum())
    }
}
