//! Solving each group of rows alone.
//!
//! A group's rows are scattered, so waiting for memory takes as long as solving. Each group's are fetched while
//! the one before is solved, and as few tables as possible are read in that order.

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
        let (groups, rows) = (Groups::new(self.group_of, self.groups, &whole.sink_of)?, self.group_of.len());
        let amounts = self.budget.map_or(&[][..], |budget| budget.amounts);
        let are_small = (0..self.groups).all(|group| groups.members(group).len() <= SMALL_GROUP);
        let solve =
            |group| {
                let members = groups.members(group);
                let (rows, sink_of) = (collect(members.iter().map(row))?, collect(members.iter().map(sink))?);
                let costs = gathered(&whole.costs, whole.sinks(), &rows)?;
                let columns =
                    columns(amounts).map(|column| gathered(column, 1, &rows)).collect::<Result<Vec<_>>>()?;
                let mut columns = columns.iter();
                let own = collect(amounts.iter().map(|&amount| match amount {
                    Amount::Each(_) => columns.next().map_or(amount, |column| Amount::Each(column)),
                    all => all,
                }))?;
                if are_small && group + 1 < self.groups {
                    fetch(whole, amounts, groups.members(group + 1));
                }
                poll()?;
                Limits { budget: self.budget.map(|budget| Budget { amounts: &own, ..budget }), ..*self }
                    .solve(Problem::of(costs, sink_of, whole.capacity.clone())?, actions, group)
            };
        let nanos = if are_small { NANOS_PER_ROW * rows as f64 / self.groups.max(1) as f64 } else { 0.0 };
        let parts =
            Split::new(self.groups, nanos, 1).map(|some| some.map(solve).collect::<Result<Vec<_>>>())?;
        let solved = collect(parts.into_iter().flatten())?;
        let mut next = collect(solved.iter().map(|one| one.sinks.iter().copied()))?;
        Ok((collect(self.group_of.iter().map(|&group| next[group].next().unwrap_or(0)))?, solved))
    }
}

fn columns<'a>(amounts: &[Amount<'a>]) -> impl Iterator<Item = &'a [f64]> {
    amounts.iter().filter_map(|amount| if let Amount::Each(column) = amount { Some(*column) } else { None })
}

fn fetch(whole: &Problem, amounts: &[Amount], members: &[Member]) {
    for row in members.iter().map(row) {
        prefetch(&whole.costs, row * whole.sinks(), 1);
        prefetch(&whole.costs, (row + 1) * whole.sinks() - 1, 1);
    }
    columns(amounts).for_each(|column| members.iter().for_each(|one| prefetch(column, row(one), 1)));
}

/// A row, with its sink in the low 16 bits.
type Member = u64;

fn row(member: &Member) -> usize {
    (member >> 16) as usize
}

fn sink(member: &Member) -> u16 {
    *member as u16
}

struct Groups {
    /// Group after group, and ascending within each.
    members: Vec<Member>,
    /// Where each group starts, and then where the last ends.
    starts: Vec<usize>,
}

impl Groups {
    fn new(group_of: &[usize], groups: usize, sink_of: &[u16]) -> Result<Self> {
        let mut starts = zeroed::<usize>(groups + 1)?;
        for &group in group_of {
            require(group < groups, "a position is not that of a group")?;
            starts[group + 1] += 1;
        }
        (0..groups).for_each(|group| starts[group + 1] += starts[group]);
        let (mut members, mut next) = (zeroed::<Member>(group_of.len())?, collect(starts.iter().copied())?);
        for (row, (&group, &sink)) in group_of.iter().zip(sink_of).enumerate() {
            prefetch(&members, next[*group_of.get(row + AHEAD).unwrap_or(&group)], 1);
            members[next[group]] = (row as u64) << 16 | u64::from(sink);
            next[group] += 1;
            poll_at(row)?;
        }
        Ok(Self { members, starts })
    }

    fn members(&self, group: usize) -> &[Member] {
        &self.members[self.starts[group]..self.starts[group + 1]]
    }
}
