//! Stratified sampling: one independent draw from each of `size` equal slices of the total weight.
//!
//! With integer weights whose total is `T`, and the stream's number `j` as a fraction `u`, draw `j` takes
//! the first row whose prefix sum, times `size`, is above `j T + floor(u T)`.

use super::quantised::{BLOCK, Quantised};
use super::{Stream, new_sample};
use crate::runtime::interrupts::poll;
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Real, Result};

/// Unlike a systematic sample, this does not lock on to a period in the weights.
pub fn stratified<T: Real>(weights: &[T], size: usize, stream: &Stream) -> Result<Vec<usize>> {
    let mut sample = new_sample(size)?;
    let quantised = Quantised::coarse(weights)?;
    let (total, scale) = (quantised.total(), size as u128);
    let nanos = nanos::DRAW + nanos::STEP * weights.len() as f64 / size.max(1) as f64;
    Split::new(size, nanos, 1).fill(&mut sample, 1, |draws, out| {
        let (mut stream, mut points) = (stream.skipped(draws.start), [0; BLOCK]);
        let mut point = |draw: usize| draw as u128 * total + ((u128::from(stream.bits()) * total) >> 64);
        let first = draws.start as u128 * total;
        let block = quantised.before.partition_point(|&before| before * scale <= first) - 1;
        let (mut row, mut before) = (block * BLOCK, quantised.before[block] as u64);
        for (start, out) in draws.step_by(BLOCK).zip(out.chunks_mut(BLOCK)) {
            (0..out.len()).for_each(|at| points[at] = point(start + at));
            // Each turn passes a row or places a draw, with no branch to mispredict.
            let mut at = 0;
            while at < out.len() {
                let through = before.wrapping_add(quantised.scaled(weights[row]) as i64 as u64);
                let is_here = u128::from(through) * scale > points[at];
                out[at] = row;
                before = std::hint::select_unpredictable(is_here, before, through);
                (at, row) = (at + usize::from(is_here), row + usize::from(!is_here));
            }
            poll()?;
        }
        Ok(())
    })?;
    Ok(sample)
}
