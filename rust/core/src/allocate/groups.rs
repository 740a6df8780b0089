//! Solving each group of rows alone.
//!
//! The rows' costs are written in the order of their groups as they are worked out, so the arithmetic hides
//! the wait for memory. Gathering a group's rows afterwards would wait for each.

use std::ops::Range;
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering::Relaxed};

use super::problem::Problem;
use super::sinks::Sinks;
use super::{Budget, Limits, Solved};
use crate::error::require;
use crate::numeric::simd::prefetch;
use crate::runtime::interrupts::poll;
use crate::runtime::memory::{collect, zeroed};
use crate::runtime::threads::Split;
use crate::{Amount, Result};

/// A rough time for each row of a group.
const NANOS_PER_ROW: f64 = 50.0;
/// A group with more rows may start threads of its own, so the groups then take turns.
const SMALL_GROUP: usize = 8000;
/// A row's place is fetched so many rows ahead.
const AHEAD: usize = 24;

/// The rows, group after group, and ascending within each. Atomics let threads write to scattered places.
pub(super) struct Grouped {
    /// Each row's place in that order.
    places: Vec<usize>,
    /// Where each group starts, and then where the last ends.
    starts: Vec<usize>,
    /// For each place, the bits of its cost in each sink, and then of each of the budget's columns.
    values: Vec<AtomicU64>,
    sinks: usize,
    stride: usize,
    sink_of: Vec<AtomicU16>,
}

impl Grouped {
    pub fn new(sinks: &Sinks, limits: &Limits, unlimited: &mut [u16]) -> Result<Self> {
        let (places, starts) = order(limits.group_of, limits.groups)?;
        let columns = collect(limits.budget_amounts().iter().filter_map(|amount| match *amount {
            Amount::Each(column) => Some(column),
            Amount::All(_) => None,
        }))?;
        let stride = sinks.count() + columns.len();
        let values = zeroed::<AtomicU64>(places.len().saturating_mul(stride))?;
        let sink_of = zeroed::<AtomicU16>(places.len())?;
        sinks.split().fill(unlimited, 1, |task, unlimited| {
            sinks.visit(task, unlimited, |first, by_rule, by_sink| {
                by_width!(by_sink.len(), width => {
                    let (values, sink_of, by_sink) = (&values[..], &sink_of[..], &by_sink[..width]);
                    for &place in places.iter().skip(first + AHEAD).take(8) {
                        prefetch(values, (place + 1) * stride - 1, 1);
                        prefetch(sink_of, place, 1);
                    }
                    for (lane, (&place, &sink)) in (0..8).zip(places[first..].iter().zip(by_rule)) {
                        let (costs, amounts) = values[place * stride..][..stride].split_at(width);
                        sink_of[place].store(sink, Relaxed);
                        (0..width).for_each(|at| costs[at].store(by_sink[at][lane].to_bits(), Relaxed));
                        for (out, column) in amounts.iter().zip(&columns) {
                            out.store(column[first + lane].to_bits(), Relaxed);
                        }
                    }
                })
            })
        })?;
        Ok(Self { places, starts, values, sinks: sinks.count(), stride, sink_of })
    }

    fn rows(&self, group: usize) -> Range<usize> {
        self.starts[group]..self.starts[group + 1]
    }

    /// Row after row, some of the values of a group.
    #[inline(always)]
    fn table(&self, group: usize, first: usize, width: usize) -> Result<Vec<f64>> {
        let rows = self.rows(group);
        let mut table = zeroed::<f64>(rows.len() * width)?;
        let values = self.values[rows.start * self.stride..].chunks_exact(self.stride);
        by_width!(width, width => for (out, own) in table.chunks_exact_mut(width).zip(values) {
            out.iter_mut().zip(&own[first..][..width]).for_each(|(out, bits)| *out = f64::from_bits(bits.load(Relaxed)));
        });
        Ok(table)
    }
}

/// Each row's place, and each group's start.
fn order(group_of: &[usize], groups: usize) -> Result<(Vec<usize>, Vec<usize>)> {
    let mut starts = zeroed::<usize>(groups + 1)?;
    for &group in group_of {
        require(group < groups, "a position is not that of a group")?;
        starts[group + 1] += 1;
    }
    (0..groups).for_each(|group| starts[group + 1] += starts[group]);
    let (mut next, mut places) = (collect(starts.iter().copied())?, zeroed(group_of.len())?);
    for (place, &group) in places.iter_mut().zip(group_of) {
        *place = next[group];
        next[group] += 1;
    }
    Ok((places, starts))
}

impl<'a> Limits<'a> {
    fn budget_amounts(&self) -> &'a [Amount<'a>] {
        self.budget.map_or(&[], |budget| budget.amounts)
    }

    /// Each row's sink, and each group's outcome.
    pub(super) fn solve_groups(&self, all: &Grouped, actions: &[usize]) -> Result<(Vec<u16>, Vec<Solved>)> {
        let are_small = (0..self.groups).all(|group| all.rows(group).len() <= SMALL_GROUP);
        let nanos = NANOS_PER_ROW * all.places.len() as f64 / self.groups.max(1) as f64;
        let solved = Split::new(self.groups, if are_small { nanos } else { 0.0 }, 1).map(|some| {
            some.map(|group| self.solve_group(all, actions, group)).collect::<Result<Vec<_>>>()
        })?;
        let sink_of = collect(all.places.iter().map(|&place| all.sink_of[place].load(Relaxed)))?;
        Ok((sink_of, collect(solved.into_iter().flatten())?))
    }

    fn solve_group(&self, all: &Grouped, actions: &[usize], group: usize) -> Result<Solved> {
        let columns =
            (all.sinks..all.stride).map(|at| all.table(group, at, 1)).collect::<Result<Vec<_>>>()?;
        let mut columns = columns.iter();
        let amounts = collect(self.budget_amounts().iter().map(|&amount| match amount {
            Amount::Each(_) => Amount::Each(columns.next().map_or(&[], Vec::as_slice)),
            same => same,
        }))?;
        let (costs, sink_of) = (all.table(group, 0, all.sinks)?, &all.sink_of[all.rows(group)]);
        let by_rule = collect(sink_of.iter().map(|sink| sink.load(Relaxed)))?;
        let problem = Problem::of(costs, by_rule, vec![usize::MAX; all.sinks])?;
        let budget = self.budget.map(|budget| Budget { amounts: &amounts, ..budget });
        let mut solved = Limits { budget, ..*self }.solve(problem, actions, group)?;
        sink_of
            .iter()
            .zip(std::mem::take(&mut solved.sinks))
            .for_each(|(out, sink)| out.store(sink, Relaxed));
        poll().map(|()| solved)
    }
}
