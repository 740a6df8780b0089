//! Rows in ascending order of score, each with one number.
//!
//! A stable radix sort from the top bits. Each pass spreads the keys over the range that they
//! really span, and a bucket is sorted while it is still in the cache.

use std::ops::Range;

use crate::numeric::select::ordered_key;
use crate::runtime::interrupts::{poll, poll_at};
use crate::runtime::memory::{pieces, reserve, zeroed};
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Error, Real, Result};

/// A score's [`ordered_key`], and the row's number.
pub(super) type Entry = (u64, f64);

/// So few entries are left to the insertion sort that follows a pass.
const FEW: usize = 24;
const MOST_BITS: u32 = 12;
const BLOCK: usize = 1024;

/// `fill` writes the numbers of some rows. Rows of weight 0 are left out.
pub(super) fn by_score<T: Real>(
    scores: &[T],
    weights: Option<&[f64]>,
    fill: impl Fn(Range<usize>, &mut [f64]) -> Result<()>,
) -> Result<Vec<Entry>> {
    let split = Split::new(scores.len(), nanos::SCAN, 1);
    let spans = split.map(|rows| Ok(span(scores[rows].iter().map(|&score| ordered_key(score.into())))))?;
    let (low, high) = span(spans.into_iter().flat_map(<[u64; 2]>::from));
    if (low < ordered_key(f64::MIN) || high > ordered_key(f64::MAX))
        && let Some(row) = scores.iter().position(|&score| !score.into().is_finite())
    {
        return Err(Error::Score { row, value: scores[row].into() });
    }
    let digits = Digits::new(low, high.max(low), scores.len());
    let keys = || scores.iter().map(|&score| ordered_key(score.into()));
    let is_weighted = |row: usize| weights.is_none_or(|weights| weights[row] > 0.0);
    let counts = digits.count(keys().enumerate().filter(|(row, _)| is_weighted(*row)).map(|(_, key)| key));
    let mut sorted = zeroed::<Entry>(counts.iter().sum())?;
    let (mut next, mut values) = (starts(&counts), [0.0; BLOCK]);
    for (row, key) in keys().enumerate() {
        if row % BLOCK == 0 {
            fill(row..scores.len().min(row + BLOCK), &mut values)?;
        }
        let (place, value) = (&mut next[digits.of(key)], values[row % BLOCK]);
        if is_weighted(row) {
            sorted[*place] = (key, value);
            *place += 1;
        }
        // The first rows are slow: each may touch a new huge page, which the system must clear.
        if row < 1 << 16 && row % 16 == 15 {
            poll()?;
        }
        poll_at(row)?;
    }
    let buckets = pieces(&mut sorted, counts.into_iter().filter(|&count| count > 0));
    Split::new(scores.len(), nanos::SORT, 1)
        .run(buckets.into_iter(), |bucket| sort(bucket, &mut Vec::new()))?;
    Ok(sorted)
}

fn span(keys: impl Iterator<Item = u64>) -> (u64, u64) {
    keys.fold((u64::MAX, 0), |(low, high), key| (low.min(key), high.max(key)))
}

fn starts(counts: &[usize]) -> Vec<usize> {
    counts.iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect()
}

/// Maps the keys from `low` to `high` to about as many buckets as there are keys.
struct Digits {
    low: u64,
    shift: u32,
    last: usize,
}

impl Digits {
    fn new(low: u64, high: u64, keys: usize) -> Self {
        let bits = (keys.max(2).ilog2() + 1).min(MOST_BITS);
        let shift = (64 - (high - low).leading_zeros()).saturating_sub(bits);
        Self { low, shift, last: ((high - low) >> shift) as usize }
    }

    #[inline(always)]
    fn of(&self, key: u64) -> usize {
        ((key.wrapping_sub(self.low) >> self.shift) as usize).min(self.last)
    }

    fn count(&self, keys: impl Iterator<Item = u64>) -> Vec<usize> {
        let mut counts = vec![0; self.last + 1];
        keys.for_each(|key| counts[self.of(key)] += 1);
        counts
    }
}

fn sort(entries: &mut [Entry], spare: &mut Vec<Entry>) -> Result<()> {
    if entries.len() > FEW {
        let (low, high) = span(entries.iter().map(|entry| entry.0));
        if low == high {
            return Ok(());
        }
        let digits = Digits::new(low, high, entries.len());
        let counts = digits.count(entries.iter().map(|entry| entry.0));
        let mut next = starts(&counts);
        spare.clear();
        reserve(spare, entries.len())?;
        spare.extend_from_slice(entries);
        for (turn, &entry) in spare.iter().enumerate() {
            let place = &mut next[digits.of(entry.0)];
            entries[*place] = entry;
            *place += 1;
            poll_at(turn)?;
        }
        for (count, end) in counts.into_iter().zip(next).filter(|(count, _)| *count > FEW) {
            sort(&mut entries[end - count..end], spare)?;
        }
    }
    for unsorted in 1..entries.len() {
        let (entry, mut place) = (entries[unsorted], unsorted);
        while place > 0 && entries[place - 1].0 > entry.0 {
            entries[place] = entries[place - 1];
            place -= 1;
        }
        entries[place] = entry;
    }
    Ok(())
}
