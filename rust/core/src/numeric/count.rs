//! Counting positions.

use crate::Result;
use crate::error::require;
use crate::numeric::simd::dispatch;
use crate::runtime::memory::zeroed;
use crate::runtime::nanos;
use crate::runtime::threads::Split;

pub(crate) fn all_below(positions: &[u16], end: usize) -> bool {
    positions.is_empty() || usize::from(dispatch!(_ => positions.iter().fold(0, |a, &b| b.max(a)))) < end
}

/// Four counters for each key, used in turn, so that a run of equal keys does not wait on one.
pub(crate) struct Histogram(Vec<[usize; 4]>);

impl Histogram {
    pub fn new(keys: usize) -> Result<Self> {
        zeroed(keys).map(Self)
    }

    pub fn add(&mut self, keys: &[u16]) {
        let (counts, (fours, rest)) =
            (&mut self.0[..], bytemuck::cast_slice::<u16, u8>(keys).as_chunks::<8>());
        // One load for four keys, because a load may wait for earlier stores' addresses.
        for four in fours {
            for turn in 0..4 {
                counts[usize::from((u64::from_ne_bytes(*four) >> (16 * turn)) as u16)][turn] += 1;
            }
        }
        keys[keys.len() - rest.len() / 2..].iter().for_each(|&key| counts[usize::from(key)][0] += 1);
    }

    pub fn count(&self, key: usize) -> usize {
        self.0[key].iter().sum()
    }
}

/// So few rows are counted in less time than a [`Histogram`] takes to set up.
const FEW_TO_COUNT: usize = 256;

/// The number of rows in each of `classes` classes.
pub fn count_classes(positions: &[u16], classes: usize) -> Result<Vec<usize>> {
    if positions.len() < FEW_TO_COUNT && all_below(positions, classes) {
        let mut counts = zeroed::<usize>(classes)?;
        if classes <= 4 {
            // A pass for each class takes vectors, and never waits for a count to be stored.
            for (class, count) in (0..).zip(&mut counts) {
                *count = positions.iter().map(|&position| u16::from(position == class)).sum::<u16>().into();
            }
        } else {
            positions.iter().for_each(|&position| counts[usize::from(position)] += 1);
        }
        return Ok(counts);
    }
    let parts = Split::new(positions.len(), nanos::LOOK_UP, 1).map(|rows| {
        require(all_below(&positions[rows.clone()], classes), "a position is not that of a class")?;
        let mut histogram = Histogram::new(classes)?;
        histogram.add(&positions[rows]);
        Ok(histogram)
    })?;
    Ok((0..classes).map(|class| parts.iter().map(|part| part.count(class)).sum()).collect())
}
