//! The boundary of the smallest keys, in linear time and without moving them.

use crate::Result;
use crate::numeric::simd::{dispatch, for_each_bit, prefetch};
use crate::runtime::memory::{collect, push};
use crate::runtime::nanos;
use crate::runtime::threads::Split;

/// A key that no selection includes.
pub(crate) const NEVER: u64 = u64::MAX;
/// Up to this many keys, comparing every pair beats a search whose branches are mispredicted.
const FEW: usize = 48;
/// From this many keys, a sample of them first narrows the search.
const MANY: usize = 1 << 12;

/// Everything below `key` is selected, and the first `equals` entries that equal it.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    pub key: u64,
    pub equals: usize,
}

impl Cut {
    /// Whether the next entry is selected. One that equals `key` uses up a place.
    #[inline(always)]
    pub fn takes(&mut self, key: u64) -> bool {
        let has_place = (key == self.key) & (self.equals > 0);
        self.equals -= usize::from(has_place);
        (key < self.key) | has_place
    }
}

/// Maps floats to integers in the same order.
#[inline(always)]
pub(crate) fn ordered_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[inline(always)]
pub(crate) fn from_ordered_key(key: u64) -> f64 {
    f64::from_bits(key ^ ((!key as i64 >> 63) as u64 | 1 << 63))
}

/// The cut after the `count` smallest keys, for a count from 1 to the number of keys.
pub(crate) fn smallest(keys: &[u64], count: usize) -> Result<Cut> {
    if keys.len() <= FEW {
        return Ok(dispatch!(_ => by_counting(keys, count)));
    }
    if keys.len() < MANY {
        return Ok(select(&mut keys.to_vec(), count));
    }
    let (below, mut near) = sift(keys, likely_range(keys, count))?;
    if (below + 1..=below + near.len()).contains(&count) {
        return Ok(select(&mut near, count - below));
    }
    Ok(select(&mut sift(keys, (0, u64::MAX))?.1, count))
}

#[inline(always)]
fn by_counting(keys: &[u64], count: usize) -> Cut {
    // Vectors compare signed numbers.
    let signed = |key: u64| (key ^ 1 << 63) as i64;
    let (mut all, mut below) = ([i64::MAX; FEW], [0u64; FEW]);
    all.iter_mut().zip(keys).for_each(|(out, &key)| *out = signed(key));
    let eights = all.as_chunks::<8>().0.iter().zip(below.as_chunks_mut::<8>().0);
    for (own, below) in eights.take(keys.len().div_ceil(8)) {
        for &other in &all[..keys.len()] {
            (0..8).for_each(|lane| below[lane] += u64::from(other < own[lane]));
        }
    }
    // Of the keys with fewer than `count` below them, the one with most.
    let ranked =
        (0..keys.len()).map(|at| if below[at] < count as u64 { below[at] << 8 | at as u64 } else { 0 });
    let last = ranked.max().unwrap_or(0) as usize;
    Cut { key: keys[last & 0xFF], equals: count - (last >> 8) }
}

/// A range that holds the boundary, unless an even sample is off by four standard deviations.
fn likely_range(keys: &[u64], count: usize) -> (u64, u64) {
    let step = (keys.len().isqrt() / 8) | 1;
    let mut sample: Vec<u64> = keys.iter().copied().step_by(step).collect();
    sample.sort_unstable();
    let rank = count / step;
    let spread = 4 * (rank.min(sample.len().saturating_sub(rank)).isqrt() + 2);
    (
        rank.checked_sub(spread).map_or(0, |low| sample[low]),
        sample.get(rank + spread).copied().unwrap_or(u64::MAX),
    )
}

/// The number of keys below a range, and the keys inside it.
fn sift(keys: &[u64], (low, high): (u64, u64)) -> Result<(usize, Vec<u64>)> {
    let parts = Split::new(keys.len(), nanos::LOOK_UP, 64).map(|rows| {
        let (mut below, mut inside) = (0, Vec::new());
        dispatch!(_ => {
            for keys in keys[rows].chunks(64) {
                prefetch(keys, 256, 64);
                let mut bits = 0;
                for (bit, &key) in keys.iter().enumerate() {
                    below += usize::from(key < low);
                    bits |= u64::from(key.wrapping_sub(low) <= high - low) << bit;
                }
                for_each_bit!(bit in bits => push(&mut inside, keys[bit])?);
            }
            Ok(())
        })?;
        Ok((below, inside))
    })?;
    Ok((parts.iter().map(|part| part.0).sum(), collect(parts.into_iter().flat_map(|part| part.1))?))
}

fn select(keys: &mut [u64], count: usize) -> Cut {
    let (below, &mut key, _) = keys.select_nth_unstable(count - 1);
    Cut { key, equals: count - below.iter().filter(|&&other| other < key).count() }
}

#[cfg(test)]
mod tests {
    use super::smallest;

    #[test]
    fn every_cut_of_a_few_keys_is_that_of_sorting() {
        for (len, distinct) in (1..60).flat_map(|len| [(len, 3), (len, 61)]) {
            let keys: Vec<u64> =
                (0..len).map(|at| (at * 37 + len) % distinct * (u64::MAX / (distinct - 1))).collect();
            let mut sorted = keys.clone();
            sorted.sort_unstable();
            for (at, &key) in sorted.iter().enumerate() {
                let cut = smallest(&keys, at + 1).unwrap();
                assert_eq!((cut.key, cut.equals), (key, at + 1 - sorted.partition_point(|&x| x < key)));
            }
        }
    }

    #[test]
    fn a_misleading_sample_only_costs_time() {
        // The sample takes every 13th key, and so sees none but the zeros.
        let keys: Vec<u64> = (0..10_000).map(|at| at % 13).collect();
        let cut = smallest(&keys, 5000).unwrap();
        assert_eq!((cut.key, cut.equals), (6, 5000 - keys.iter().filter(|&&key| key < 6).count()));
    }
}
