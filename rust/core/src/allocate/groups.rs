//! Solving each group of rows alone.

use super::problem::{Problem, gathered};
use super::{Budget, Limits, Solved};
use crate::error::require;
use crate::memory::{collect, zeroed};
use crate::simd::prefetch;
use crate::threads::{Split, poll, poll_at};
use crate::{Amount, Result};

/// A rough time for each row of a group.
const NANOS_PER_ROW: f64 = 50.0;
/// A group with more rows may start threads of its own, so the groups then take turns.
const SMALL_GROUP: usize = 8000;
/// A row's place is fetched so many rows ahead, since each may be in another line of memory.
const AHEAD: usize = 24;

impl Limits<'_> {
    /// Each row's sink, and each group's outcome.
    pub(super) fn solve_groups(&self, whole: &Problem, actions: &[usize]) -> Result<(Vec<u16>, Vec<Solved>)> {
        let (groups, rows) = (Groups::new(self.group_of, self.groups)?, self.group_of.len());
        let amounts = self.budget.map_or(&[][..], |budget| budget.amounts);
        let are_small = (0..self.groups).all(|group| groups.rows(group).len() <= SMALL_GROUP);
        let solve = |group| {
            let rows = groups.rows(group);
            let problem = whole.subset(rows, whole.capacity.clone())?;
            let columns =
                columns(amounts).map(|column| gathered(column, 1, rows)).collect::<Result<Vec<_>>>()?;
            let mut columns = columns.iter();
            let own = collect(amounts.iter().map(|&amount| match amount {
                Amount::Each(_) => columns.next().map_or(amount, |column| Amount::Each(column)),
                all => all,
            }))?;
            if are_small && group + 1 < self.groups {
                fetch(whole, amounts, groups.rows(group + 1));
            }
            poll()?;
            Limits { budget: self.budget.map(|budget| Budget { amounts: &own, ..budget }), ..*self }
                .solve(problem, actions, group)
        };
        let nanos = if are_small { NANOS_PER_ROW * rows as f64 / self.groups.max(1) as f64 } else { 0.0 };
        let parts =
            Split::new(self.groups, nanos, 1).map(|some| some.map(solve).collect::<Result<Vec<_>>>())?;
        let (solved, mut sinks) = (collect(parts.into_iter().flatten())?, zeroed::<u16>(rows)?);
        for (group, one) in solved.iter().enumerate() {
            groups.rows(group).iter().zip(&one.sinks).for_each(|(&row, &sink)| sinks[row] = sink);
        }
        Ok((sinks, solved))
    }
}

fn columns<'a>(amounts: &[Amount<'a>]) -> impl Iterator<Item = &'a [f64]> {
    amounts.iter().filter_map(|amount| if let Amount::Each(column) = amount { Some(*column) } else { None })
}

/// Asks for the lines of memory that hold some scattered rows.
fn fetch(whole: &Problem, amounts: &[Amount], rows: &[usize]) {
    for &row in rows {
        prefetch(&whole.sink_of, row, 1);
        prefetch(&whole.costs, row * whole.sinks(), 1);
        prefetch(&whole.costs, (row + 1) * whole.sinks() - 1, 1);
    }
    columns(amounts).for_each(|column| rows.iter().for_each(|&row| prefetch(column, row, 1)));
}

struct Groups {
    /// The rows, group after group, and ascending within each.
    order: Vec<usize>,
    /// Where each group starts in that order, and then where the last ends.
    starts: Vec<usize>,
}

impl Groups {
    fn new(group_of: &[usize], groups: usize) -> Result<Self> {
        let mut starts = zeroed::<usize>(groups + 1)?;
        for &group in group_of {
            require(group < groups, "a position is not that of a group")?;
            starts[group + 1] += 1;
        }
        (0..groups).for_each(|group| starts[group + 1] += starts[group]);
        let (mut order, mut next) = (zeroed::<usize>(group_of.len())?, collect(starts.iter().copied())?);
        for (row, &group) in group_of.iter().enumerate() {
            prefetch(&order, next[*group_of.get(row + AHEAD).unwrap_or(&group)], 1);
            order[next[group]] = row;
            next[group] += 1;
            poll_at(row)?;
        }
        Ok(Self { order, starts })
    }

    fn rows(&self, group: usize) -> &[usize] {
        &self.order[self.starts[group]..self.starts[group + 1]]
    }
}
