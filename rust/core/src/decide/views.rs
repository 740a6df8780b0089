//! What a policy shows beside its decisions: expected costs, probabilities, and the cheapest few actions.

use std::hint::select_unpredictable;

use super::exact::Exact;
use super::expected::Product;
use super::kernels::{Ranker, Scratch};
use super::policy::Policy;
use crate::decide::table::Table;
use crate::error::require;
use crate::numeric::simd::dispatch;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Amount, Posteriors, Result};

impl Policy {
    /// Writes each row's expected cost of every action to `out`: in money, or infinity where it is forbidden.
    pub fn expected_costs(&self, posteriors: Posteriors, amounts: &[Amount], out: &mut [f64]) -> Result<()> {
        let (batch, actions) = (self.batch(posteriors, amounts)?, self.rule.costs.actions());
        require(
            out.len() == posteriors.rows * actions,
            "the output needs one entry for each row and action",
        )?;
        let (table, step) = (self.fixed_money()?, Product::block(self.rule.costs.classes()));
        let average = |rows: std::ops::Range<usize>, mut out: &mut [f64]| {
            let (mut product, mut exact) =
                (table.map(|table| Product::new(&self.rule, table)).transpose()?, None);
            batch.in_blocks(&self.rule.costs, rows, &mut |batch, rows, _| {
                let out = out.split_off_mut(..rows.len() * actions).unwrap_or_default();
                for (start, out) in rows.step_by(step).zip(out.chunks_mut(step * actions)) {
                    let block = batch.posteriors.part(start, out.len() / actions);
                    let is_done = product.as_mut().is_some_and(|product| product.fill(&block, out))
                        && (self.rule.costs.is_constant() || self.forbid(batch.amounts, start, out));
                    if !is_done {
                        exact.get_or_insert_with(|| Exact::new(&self.rule)).in_money(batch, start, out)?;
                    }
                }
                Ok(())
            })
        };
        self.exact_split(posteriors.rows, 1).fill(out, actions, average).map(drop)
    }

    /// Marks the forbidden actions of the rows from `start` on. False if some row has bad amounts.
    fn forbid(&self, amounts: &[Amount], start: usize, out: &mut [f64]) -> bool {
        (start..).zip(out.chunks_mut(self.rule.costs.actions())).all(|(row, out)| {
            for &(action, condition) in &self.rule.ruled {
                out[action] =
                    select_unpredictable(amounts[condition].get(row) == 0.0, f64::INFINITY, out[action]);
            }
            self.rule.check_amounts(amounts, row).is_ok()
        })
    }

    /// The costs, unless they have amounts.
    fn fixed_money(&self) -> Result<Option<&Table>> {
        if self.costs().is_constant() && self.money.get().is_none() {
            let table = Product::table(self.costs())?;
            self.money.get_or_init(|| table);
        }
        Ok(self.money.get())
    }

    /// Writes what the policy believes of each row to `out`, row after row and by column.
    pub fn probabilities(&self, posteriors: Posteriors, out: &mut [f64]) -> Result<()> {
        let (amounts, columns) = (vec![Amount::All(1.0); self.rule.costs.declared.len()], self.columns());
        let (rule, batch) = (&self.rule, self.beliefs(posteriors, &amounts)?);
        require(out.len() == posteriors.rows * columns, "the output has the shape of the input")?;
        let fill = |rows: std::ops::Range<usize>, out: &mut [f64]| {
            let mut exact = Exact::new(rule);
            dispatch!(simd => exact.beliefs(simd, &batch, rows.start, out))
        };
        Split::new(posteriors.rows, nanos::EXPONENTIAL * columns as f64, 8).fill(out, columns, fill).map(drop)
    }

    /// Writes each row's `count` cheapest actions and their expected costs, row after row. Each is the rule's
    /// choice among those that remain, so the first is the decision.
    pub fn top(
        &self,
        posteriors: Posteriors,
        amounts: &[Amount],
        count: usize,
        actions: &mut [u16],
        costs: &mut [f64],
    ) -> Result<()> {
        let batch = self.batch(posteriors, amounts)?;
        require(
            (1..=self.rule.costs.actions()).contains(&count),
            "the count is from 1 to the number of actions",
        )?;
        require([actions.len(), costs.len()] == [posteriors.rows * count; 2], "each row needs its places")?;
        if self.ranker.get().is_none() {
            _ = self.ranker.set(Ranker::new(&self.rule)?);
        }
        let ranker = self.ranker.wait();
        let split = Split::new(posteriors.rows, self.nanos_per_row() + (count * self.columns()) as f64, 16);
        let outputs = actions.chunks_mut(split.step * count).zip(costs.chunks_mut(split.step * count));
        let ranked = split.run(split.ranges().zip(outputs), |(rows, (actions, costs))| {
            let (start, mut scratch) = (rows.start, Scratch::default());
            batch.in_blocks(&self.rule.costs, rows, &mut |batch, rows, first| {
                batch.posteriors.blocks(rows, ranker.block()).try_for_each(|rows| {
                    let places = (first + rows.start - start) * count..(first + rows.end - start) * count;
                    let outputs = (&mut actions[places.clone()], &mut costs[places]);
                    ranker.top(&self.rule, batch, rows, outputs, &mut scratch)
                })
            })
        });
        ranked.map(drop)
    }
}
