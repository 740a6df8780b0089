//! Solving each group of rows alone.
//!
//! The tables are first sorted by group. Several rows are written to one line of memory while it is in a
//! cache, where gathering a group's rows would wait for a line for each.

use std::ops::Range;

use bytemuck::Pod;

use super::problem::Problem;
use super::{Budget, Limits, Solved};
use crate::error::require;
use crate::memory::{collect, pieces, zeroed};
use crate::simd::prefetch;
use crate::threads::{Split, poll, poll_at};
use crate::{Amount, Result};

/// A rough time for each row of a group.
const NANOS_PER_ROW: f64 = 50.0;
/// A group with more rows may start threads of its own, so the groups then take turns.
const SMALL_GROUP: usize = 8000;
/// A row's place is fetched so many rows ahead.
const AHEAD: usize = 24;

impl Limits<'_> {
    /// Each row's sink, and each group's outcome.
    pub(super) fn solve_groups(&self, whole: &Problem, actions: &[usize]) -> Result<(Vec<u16>, Vec<Solved>)> {
        let (order, width) = (Order::new(self.group_of, self.groups)?, whole.sinks());
        let (costs, mut sinks) = (order.sorted(&whole.costs, width)?, order.sorted(&whole.sink_of, 1)?);
        let given = self.budget.map_or(&[][..], |budget| budget.amounts);
        let columns = given.iter().map(|amount| match amount {
            Amount::Each(column) => order.sorted(column, 1),
            Amount::All(_) => Ok(Vec::new()),
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let solve = |group, sinks: &mut [u16]| {
            let rows = order.rows(group..group + 1);
            let amounts = collect(given.iter().zip(&columns).map(|(&amount, column)| match amount {
                Amount::Each(_) => Amount::Each(&column[rows.clone()]),
                all => all,
            }))?;
            let costs = collect(costs[rows.start * width..rows.end * width].iter().copied())?;
            let problem = Problem::of(costs, collect(sinks.iter().copied())?, whole.capacity.clone())?;
            let budget = self.budget.map(|budget| Budget { amounts: &amounts, ..budget });
            let mut solved = Limits { budget, ..*self }.solve(problem, actions, group)?;
            sinks.copy_from_slice(&std::mem::take(&mut solved.sinks));
            poll().map(|()| solved)
        };
        let size = |group| order.rows(group..group + 1).len();
        let are_small = (0..self.groups).all(|group| size(group) <= SMALL_GROUP);
        let nanos = NANOS_PER_ROW * sinks.len() as f64 / self.groups.max(1) as f64;
        let split = Split::new(self.groups, if are_small { nanos } else { 0.0 }, 1);
        let parts = pieces(&mut sinks, split.ranges().map(|some| order.rows(some).len()));
        let solved = split.run(split.ranges().zip(parts), |(some, mut sinks)| {
            some.map(|group| solve(group, sinks.split_off_mut(..size(group)).unwrap_or_default()))
                .collect::<Result<Vec<_>>>()
        })?;
        Ok((collect(order.places.iter().map(|&place| sinks[place]))?, collect(solved.into_iter().flatten())?))
    }
}

/// The rows, group after group, and ascending within each.
struct Order {
    /// Each row's place in that order.
    places: Vec<usize>,
    /// Where each group starts, and then where the last ends.
    starts: Vec<usize>,
}

impl Order {
    fn new(group_of: &[usize], groups: usize) -> Result<Self> {
        let mut starts = zeroed::<usize>(groups + 1)?;
        for &group in group_of {
            require(group < groups, "a position is not that of a group")?;
            starts[group + 1] += 1;
        }
        (0..groups).for_each(|group| starts[group + 1] += starts[group]);
        let mut next = collect(starts.iter().copied())?;
        let places = collect(group_of.iter().map(|&group| {
            next[group] += 1;
            next[group] - 1
        }))?;
        Ok(Self { places, starts })
    }

    fn rows(&self, groups: Range<usize>) -> Range<usize> {
        self.starts[groups.start]..self.starts[groups.end]
    }

    /// A table with `width` entries for each row.
    fn sorted<T: Pod>(&self, table: &[T], width: usize) -> Result<Vec<T>> {
        let mut sorted = zeroed::<T>(table.len())?;
        by_width!(width, width => for (row, (own, place)) in table.chunks_exact(width).zip(&self.places).enumerate() {
            prefetch(&sorted, self.places.get(row + AHEAD).unwrap_or(place) * width, width);
            sorted[place * width..][..width].copy_from_slice(own);
            poll_at(row)?;
        });
        Ok(sorted)
    }
}
