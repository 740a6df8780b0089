//! What each row costs in each sink, and where the rule puts it.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::problem::Problem;
use crate::decide::exact::{Exact, Lanes, eight_rows};
use crate::decide::rule::Batch;
use crate::error::require;
use crate::numeric::simd::dispatch;
use crate::runtime::memory::zeroed;
use crate::runtime::threads::Split;
use crate::{Amount, Policy, Posteriors, Result};

pub(super) struct Sinks<'a> {
    policy: &'a Policy,
    batch: Batch<'a>,
    /// Each of these has a sink of its own.
    pub actions: &'a [usize],
    /// These share the last sink.
    free: Vec<u16>,
    sink_of_action: Vec<u16>,
}

impl<'a> Sinks<'a> {
    pub fn new(
        policy: &'a Policy,
        posteriors: Posteriors<'a>,
        amounts: &'a [Amount],
        actions: &'a [usize],
    ) -> Result<Self> {
        let (batch, rest) = (policy.batch(posteriors, amounts)?, actions.len() as u16);
        let mut sink_of_action = vec![rest; policy.costs().actions()];
        for (sink, &action) in actions.iter().enumerate() {
            require(sink_of_action.get(action) == Some(&rest), "each limit names a different action")?;
            sink_of_action[action] = sink as u16;
        }
        let is_free = |&action: &u16| sink_of_action[usize::from(action)] == rest;
        let free = policy.rule.order.iter().copied().filter(is_free).collect();
        Ok(Self { policy, batch, actions, free, sink_of_action })
    }

    pub fn count(&self) -> usize {
        self.actions.len() + usize::from(!self.free.is_empty())
    }

    pub fn rows(&self) -> usize {
        self.batch.posteriors.rows()
    }

    pub fn split(&self) -> Split {
        self.policy.exact_split(self.rows(), 2)
    }

    /// All rows as one problem, with no limits yet.
    pub fn problem(&self, unlimited: &mut [u16]) -> Result<Problem> {
        let (rows, width, split) = (self.rows(), self.count(), self.split());
        let (mut costs, mut sink_of) = (zeroed::<f64>(rows.saturating_mul(width))?, zeroed::<u16>(rows)?);
        let outputs = costs
            .chunks_mut(split.step * width)
            .zip(sink_of.chunks_mut(split.step))
            .zip(unlimited.chunks_mut(split.step));
        split.run(split.ranges().zip(outputs), |(task, ((costs, sink_of), unlimited))| {
            self.visit(task.clone(), unlimited, |first, sinks, by_sink| {
                let (at, len) = (first - task.start, sinks.len());
                sink_of[at..][..len].copy_from_slice(sinks);
                by_width!(width, width => {
                    let (rows, by_sink) = (costs[at * width..].chunks_exact_mut(width), &by_sink[..width]);
                    for (lane, row) in (0..len.min(8)).zip(rows) {
                        (0..width).for_each(|sink| row[sink] = by_sink[sink][lane]);
                    }
                });
            })
        })?;
        Problem::of(costs, sink_of, vec![usize::MAX; width])
    }

    /// For up to eight rows at a time, gives `each` the first's number, their sinks by the rule, and their
    /// expected regrets by sink. `unlimited` gets the rows' best actions among those of the last sink.
    #[inline(always)]
    pub fn visit(
        &self,
        task: Range<usize>,
        unlimited: &mut [u16],
        mut each: impl FnMut(usize, &[u16], &[Lanes]),
    ) -> Result<()> {
        let (rule, rest) = (&self.policy.rule, self.actions.len());
        let (mut exact, mut by_sink) = (Exact::new(rule), zeroed::<Lanes>(self.count())?);
        self.batch.in_blocks(&rule.costs, task.clone(), &mut |batch, rows, first| dispatch!(simd => {
            for start in rows.clone().step_by(8) {
                let (best, bad) = exact.decide(simd, batch, &eight_rows(start, rows.end))?;
                if bad != 0 {
                    return Err(exact.refusal(batch, start + bad.trailing_zeros() as usize));
                }
                let best_free = if self.free.is_empty() { best } else { exact.choose(simd, &self.free) };
                let (len, share) = (8.min(rows.end - start), exact.sum.map(|sum| 1.0 / sum));
                let (mut sinks, unlimited) = ([0; 8], &mut unlimited[first + start - task.start..][..len]);
                for (costs, &action) in by_sink.iter_mut().zip(self.actions) {
                    *costs = std::array::from_fn(|lane| exact.expected[action][lane] * share[lane]);
                }
                for (lane, (sink, unlimited)) in sinks.iter_mut().zip(unlimited).enumerate() {
                    *sink = self.sink_of_action[usize::from(best[lane])];
                    *unlimited = select_unpredictable(usize::from(*sink) == rest, best[lane], best_free[lane]);
                    if let Some(costs) = by_sink.get_mut(rest) {
                        costs[lane] = exact.expected[usize::from(*unlimited)][lane] * share[lane];
                    }
                }
                each(first + start, &sinks[..len], &by_sink);
            }
            Ok(())
        }))
    }

    /// Each row's action.
    pub fn decisions(&self, sink_of: &[u16], mut unlimited: Vec<u16>) -> Vec<u16> {
        for (sink, &action) in self.actions.iter().enumerate() {
            for (decision, &other) in unlimited.iter_mut().zip(sink_of) {
                *decision = if other == sink as u16 { action as u16 } else { *decision };
            }
        }
        unlimited
    }
}
