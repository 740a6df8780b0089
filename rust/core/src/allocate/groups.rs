//! Putting the rows of each group side by side, and back.

use std::ops::Range;

use bytemuck::Pod;

use crate::Result;
use crate::error::require;
use crate::memory::{collect, zeroed};
use crate::simd::prefetch;
use crate::threads::poll_at;

/// A row's new place is fetched so many rows ahead, since each may be in another line of memory.
const AHEAD: usize = 24;

pub(super) struct Groups<'a> {
    group_of: &'a [usize],
    /// Where each group's rows start once they are sorted, and then where the last end.
    starts: Vec<usize>,
}

impl<'a> Groups<'a> {
    pub fn new(group_of: &'a [usize], groups: usize) -> Result<Self> {
        let mut starts = zeroed::<usize>(groups + 1)?;
        for &group in group_of {
            require(group < groups, "a position is not that of a group")?;
            starts[group + 1] += 1;
        }
        (0..groups).for_each(|group| starts[group + 1] += starts[group]);
        Ok(Self { group_of, starts })
    }

    pub fn rows(&self, group: usize) -> Range<usize> {
        self.starts[group]..self.starts[group + 1]
    }

    /// A table with `width` entries for each row, in order of group.
    pub fn sorted<T: Pod>(&self, table: &[T], width: usize) -> Result<Vec<T>> {
        let (mut out, mut next) = (zeroed::<T>(table.len())?, collect(self.starts.iter().copied())?);
        by_width!(width, width => for (row, (entries, &group)) in table.chunks_exact(width).zip(self.group_of).enumerate() {
            prefetch(&out, next[*self.group_of.get(row + AHEAD).unwrap_or(&group)] * width, 1);
            out[next[group] * width..][..width].copy_from_slice(entries);
            next[group] += 1;
            poll_at(row)?;
        });
        Ok(out)
    }

    pub fn restored(&self, sorted: &[u16]) -> Result<Vec<u16>> {
        let mut next = collect(self.starts.iter().copied())?;
        collect(self.group_of.iter().map(|&group| {
            next[group] += 1;
            sorted[next[group] - 1]
        }))
    }
}
