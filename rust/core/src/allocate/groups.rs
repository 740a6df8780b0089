//! The rows of each group.

use crate::Result;
use crate::error::require;
use crate::memory::{collect, zeroed};
use crate::simd::prefetch;
use crate::threads::poll_at;

/// A row's place is fetched so many rows ahead, since each may be in another line of memory.
const AHEAD: usize = 24;

pub(super) struct Groups {
    /// The rows, group after group, and ascending within each.
    order: Vec<usize>,
    /// Where each group starts in that order, and then where the last ends.
    starts: Vec<usize>,
}

impl Groups {
    pub fn new(group_of: &[usize], groups: usize) -> Result<Self> {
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

    pub fn rows(&self, group: usize) -> &[usize] {
        &self.order[self.starts[group]..self.starts[group + 1]]
    }
}
