//! A total that the actions draw on: a knapsack with a choice for each row.
//!
//! `price` solves the linear relaxation. It finds the price for a unit of the budget at which two
//! assignments are both cheapest, one within the budget and one over it. `leftover` goes from the first
//! towards the second for as long as the budget lasts, and spends what remains greedily.

mod assignment;
mod blocks;
mod leftover;
mod narrowing;
mod price;

use std::ops::Range;

use super::problem::{Problem, gathered};
use crate::error::require;
use crate::numeric::compensated::Sum;
use crate::runtime::memory::zeroed;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Amount, Costs, Error, Policy, Result};

/// Rows whose uses are worked out together, in the first-level cache.
const BLOCK: usize = 256;

/// A total for each group, and what each action uses of it.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    /// An action's use is its cost on class 0.
    pub uses: &'a Costs,
    /// The amounts of `uses`.
    pub amounts: &'a [Amount<'a>],
    /// One for each group.
    pub totals: &'a [f64],
}

/// What became of one group's budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spending {
    /// The sum of the decisions' uses.
    pub spent: f64,
    /// What one more unit would save in the linear relaxation.
    pub price: f64,
    /// The decisions' total expected cost, less the optimum of that relaxation.
    pub gap: f64,
}

impl Budget<'_> {
    pub(super) fn check(&self, policy: &Policy, groups: usize, rows: usize) -> Result<()> {
        self.uses.check_lengths(self.amounts, rows)?;
        require(self.uses.actions() == policy.costs().actions(), "each action needs a use")?;
        require(
            self.totals.len() == groups && self.totals.iter().all(|&x| x >= 0.0),
            "each group needs a total",
        )
    }

    /// The actions that may use something.
    pub(super) fn users(&self) -> impl Iterator<Item = usize> {
        let has_terms = |action| self.uses.terms[0].binary_search_by_key(&action, |term| term.action).is_ok();
        (0..self.uses.actions()).filter(move |&at| self.uses.constant(at, 0) != 0.0 || has_terms(at))
    }

    /// Row after row, the use of each sink; one row for all, if that does not vary.
    pub(super) fn by_sink(&self, actions: &[usize], rows: usize, sinks: usize) -> Result<Vec<f64>> {
        let varies = self.amounts.iter().any(|amount| matches!(amount, Amount::Each(_)));
        let rows = if varies { rows } else { 1 };
        let mut table = zeroed::<f64>(rows.saturating_mul(sinks))?;
        let filled =
            Split::new(rows, nanos::STEP * sinks as f64, 1).fill(&mut table, sinks, |task, mut table| {
                self.uses.in_checked_blocks(self.amounts, task, &mut |amounts, rows, first| {
                    rows.clone().step_by(BLOCK).try_for_each(|start| {
                        let rows = start..rows.end.min(start + BLOCK);
                        let out = table.split_off_mut(..rows.len() * sinks).unwrap_or_default();
                        for (sink, &action) in actions.iter().enumerate() {
                            self.fill(action, amounts, rows.clone(), &mut out[sink..], sinks);
                        }
                        let is_valid = |used: &f64| (*used >= 0.0) & (*used <= f64::MAX);
                        if out.iter().fold(true, |all, used| all & is_valid(used)) {
                            return Ok(());
                        }
                        let at = out.iter().take_while(|used| is_valid(used)).count();
                        Err(Error::Use {
                            row: first + start + at / sinks,
                            action: actions[at % sinks],
                            value: out[at],
                        })
                    })
                })
            });
        filled.map(|_| table)
    }

    /// Writes one action's use to every `stride`th place.
    fn fill(&self, action: usize, amounts: &[Amount], rows: Range<usize>, out: &mut [f64], stride: usize) {
        let constant = self.uses.constant(action, 0);
        out.chunks_mut(stride).for_each(|out| out[0] = constant);
        for term in self.uses.terms[0].iter().filter(|term| term.action == action) {
            let add = |(out, amount): (&mut [f64], &f64)| out[0] += term.factor * amount;
            match amounts[term.amount] {
                Amount::Each(column) => out.chunks_mut(stride).zip(&column[rows.clone()]).for_each(add),
                Amount::All(same) => out.chunks_mut(stride).zip(std::iter::repeat(&same)).for_each(add),
            }
        }
    }
}

pub(super) struct Knapsack {
    /// Its rows stay where the rule puts them.
    problem: Problem,
    uses: Vec<f64>,
    /// From one row's uses to the next's; 0 if all rows share them.
    stride: usize,
    /// So many of the first sinks have a capacity.
    limited: usize,
    total: f64,
    /// What rows outside this problem have used.
    already: Sum,
}

impl Knapsack {
    pub fn new(problem: Problem, uses: Vec<f64>, limited: usize, total: f64) -> Self {
        let stride = if uses.len() > problem.sinks() { problem.sinks() } else { 0 };
        Self { problem, uses, stride, limited, total, already: Sum::default() }
    }

    fn subset(&self, rows: &[usize]) -> Result<Self> {
        let problem = self.problem.subset(rows, self.problem.capacity.clone())?;
        let uses =
            if self.stride == 0 { self.uses.clone() } else { gathered(&self.uses, self.stride, rows)? };
        Ok(Self { problem, uses, ..*self })
    }

    /// Each row's sink, and each sink's price.
    pub fn solve(&self) -> Result<(Vec<u16>, Vec<f64>, Spending)> {
        let price::Relaxed { price, prices, under: mut sinks, over, mut spent, near } = self.relax()?;
        self.spend_on_ties(&mut sinks, &over, &mut spent)?;
        let mut gap = 0.0;
        if price > 0.0 && spent.value() < self.total {
            gap = price * -spent.plus(-self.total).value();
            // The best moves are near the margin. After them, few others fit.
            if !near.rows.is_empty() {
                gap -= self.spend_greedily(near.rows.iter().copied(), &mut sinks, &mut spent)?;
            }
            if self.left(spent) >= near.reach {
                gap -= self.spend_greedily(0..self.rows(), &mut sinks, &mut spent)?;
            }
        }
        Ok((sinks, prices, Spending { spent: spent.value(), price, gap: gap.max(0.0) }))
    }

    fn rows(&self) -> usize {
        self.problem.sink_of.len()
    }

    #[inline(always)]
    fn uses(&self, row: usize) -> &[f64] {
        &self.uses[row * self.stride..][..self.problem.sinks()]
    }

    /// A row's costs and uses. `width` is the number of sinks.
    #[inline(always)]
    fn row(&self, row: usize, width: usize) -> (&[f64], &[f64]) {
        (&self.problem.costs[row * width..][..width], &self.uses[row * self.stride..][..width])
    }

    #[inline(always)]
    fn fits(&self, spent: Sum) -> bool {
        spent.value() <= self.total
    }

    fn spent(&self, sinks: &[u16]) -> Sum {
        sinks
            .iter()
            .enumerate()
            .fold(self.already, |sum, (row, &at)| sum.plus(self.uses(row)[usize::from(at)]))
    }

    /// What is spent once a row has moved.
    #[inline(always)]
    fn moved(&self, spent: Sum, row: usize, (from, to): (u16, u16)) -> Sum {
        spent.plus(-self.uses(row)[usize::from(from)]).plus(self.uses(row)[usize::from(to)])
    }

    /// What a move saves, and how much more it uses.
    #[inline(always)]
    fn change(&self, row: usize, (from, to): (u16, u16)) -> (f64, f64) {
        let (costs, uses, from, to) =
            (self.problem.costs(row), self.uses(row), usize::from(from), usize::from(to));
        (costs[from] - costs[to], uses[to] - uses[from])
    }
}
