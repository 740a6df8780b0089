//! Samples in which a row appears at most once: marked first, so that their size is known.

use std::ops::Range;

use crate::Result;
use crate::numeric::simd::{dispatch, for_each_bit};
use crate::runtime::memory::{pieces, zeroed};
use crate::runtime::threads::Split;

/// The rows that `mark` keeps, plus `offset`. It gets a range of rows and one bit for each.
pub(super) fn marked_rows(
    rows: usize,
    nanos_per_row: f64,
    offset: usize,
    mark: impl Fn(Range<usize>, &mut [u64]) + Sync,
) -> Result<Vec<usize>> {
    let split = Split::new(rows, nanos_per_row, 64);
    let (mut words, words_per_task) = (zeroed::<u64>(rows.div_ceil(64))?, split.step / 64);
    let counts = split.run(split.ranges().zip(words.chunks_mut(words_per_task)), |(rows, words)| {
        mark(rows, words);
        Ok(dispatch!(_ => words.iter().map(|word| word.count_ones() as usize).sum::<usize>()))
    })?;
    let mut sample = zeroed(counts.iter().sum())?;
    let tasks = split.ranges().zip(words.chunks(words_per_task)).zip(pieces(&mut sample, counts));
    split.run(tasks, |((rows, words), out)| {
        let mut next = 0;
        dispatch!(_ => for (index, &word) in words.iter().enumerate() {
            for_each_bit!(bit in word => {
                out[next] = offset + rows.start + 64 * index + bit;
                next += 1;
            });
        });
        Ok(())
    })?;
    Ok(sample)
}
