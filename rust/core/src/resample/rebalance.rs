//! Sampling each class to a given number of rows.

use std::ops::Range;

use super::{Stream, new_sample, systematic};
use crate::error::require;
use crate::numeric::count::count_classes;
use crate::numeric::simd::dispatch;
use crate::runtime::interrupts::poll_at;
use crate::runtime::memory::{collect, pieces, push, zeroed};
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Error, Result};

/// The rows of each class, once `targets` is known to be possible, and room for the sample.
fn prepare(classes: &[u16], targets: &[usize]) -> Result<(Vec<usize>, Vec<usize>)> {
    let counts = count_classes(classes, targets.len())?;
    require(
        counts.iter().zip(targets).all(|(&count, &target)| count > 0 || target == 0),
        "a class with no rows has a target",
    )?;
    Ok((counts, new_sample(targets.iter().fold(0, |sum, &target| target.saturating_add(sum)))?))
}

/// With a stream, each row falls into one of so many lots, by the top bits of its own place there.
const LOTS: usize = 16;

/// Samples each class systematically, by `weights` or evenly. With no stream, the rows are in order and the
/// offset is one half. With one, they are taken lot by lot, so that no period in them can match the step, and
/// class `c` takes its offset from place `c` after those of the rows.
pub fn rebalance_evenly(
    classes: &[u16],
    targets: &[usize],
    weights: Option<&[f64]>,
    stream: Option<&Stream>,
) -> Result<Vec<usize>> {
    require(weights.is_none_or(|weights| weights.len() == classes.len()), "each row needs one weight")?;
    let (_, mut sample) = prepare(classes, targets)?;
    let (mut lots, mut starts) = (zeroed::<u8>(classes.len())?, zeroed::<usize>(targets.len() * LOTS + 1)?);
    let mut numbers = stream.cloned();
    for (row, (lot, &class)) in lots.iter_mut().zip(classes).enumerate() {
        *lot = numbers.as_mut().map_or(0, |numbers| numbers.bits() >> (64 - LOTS.ilog2())) as u8;
        starts[usize::from(class) * LOTS + usize::from(*lot) + 1] += 1;
        poll_at(row)?;
    }
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let place = |next: &mut [usize], row: usize| {
        let next = &mut next[usize::from(classes[row]) * LOTS + usize::from(lots[row])];
        std::mem::replace(next, *next + 1)
    };
    let (mut grouped, mut next) = (zeroed::<f64>(classes.len())?, starts.clone());
    for row in 0..classes.len() {
        grouped[place(&mut next, row)] = weights.map_or(1.0, |weights| weights[row]);
        poll_at(row)?;
    }
    let mut copies = zeroed::<u32>(classes.len())?;
    for class in (0..targets.len()).filter(|&class| targets[class] > 0) {
        let offset = numbers.as_ref().map_or(1 << 63, |numbers| numbers.skipped(class).bits());
        let (start, end) = (starts[class * LOTS], starts[(class + 1) * LOTS]);
        for member in systematic::sample(&grouped[start..end], targets[class], offset)? {
            copies[start + member] += 1;
        }
    }
    let mut filled = 0;
    for row in 0..classes.len() {
        filled = append(&mut sample, filled, row, copies[place(&mut starts, row)] as usize);
        poll_at(row)?;
    }
    Ok(sample)
}

#[inline(always)]
fn append(out: &mut [usize], filled: usize, row: usize, copies: usize) -> usize {
    // Writing whatever the count avoids an unpredictable branch; later rows overwrite the excess.
    match out.get_mut(filled..filled + 8) {
        Some(eight) if copies <= 8 => eight.fill(row),
        _ => out[filled..filled + copies].fill(row),
    }
    filled + copies
}

/// Each row of a class appears `target / count` times, and a random `target % count` of them once
/// more: those whose own place in the stream holds the least numbers.
pub fn rebalance_randomly(classes: &[u16], targets: &[usize], stream: &Stream) -> Result<Vec<usize>> {
    let (counts, mut sample) = prepare(classes, targets)?;
    let whole: Vec<usize> =
        counts.iter().zip(targets).map(|(&count, target)| target / count.max(1)).collect();
    let extra: Vec<usize> =
        counts.iter().zip(targets).map(|(&count, target)| target % count.max(1)).collect();
    let split = Split::new(classes.len(), nanos::DRAW, 64);
    let mut lucky = zeroed::<u8>(classes.len())?;
    // Widening is needed about once in 10^8 classes; the last window holds every number.
    for deviations in [6.0, f64::INFINITY] {
        let windows: Vec<_> =
            counts.iter().zip(&extra).map(|(&count, &extra)| window(count, extra, deviations)).collect();
        let parts = split.fill(&mut lucky, 1, |rows, lucky| sift(classes, rows, &windows, stream, lucky))?;
        let Some(late) = settle(&parts, &extra)? else { continue };
        let mut lengths: Vec<usize> = parts.iter().map(|part| part.rows(&whole)).collect();
        for row in late {
            lucky[row] = 1;
            lengths[row / split.step] += 1;
        }
        split.run(split.ranges().zip(pieces(&mut sample, lengths)), |(rows, out)| {
            let mut filled = 0;
            dispatch!(_ => for ((row, &class), &lucky) in rows.clone().zip(&classes[rows.clone()]).zip(&lucky[rows]) {
                filled = append(out, filled, row, whole[usize::from(class)] + usize::from(lucky));
            });
            Ok(())
        })?;
        return Ok(sample);
    }
    Err(Error::Invalid("the classes changed during the call"))
}

/// The least number and the width of a range that very likely holds the `rank`th least of `count`.
fn window(count: usize, rank: usize, deviations: f64) -> (u64, u64) {
    if rank == 0 {
        return (0, 0);
    }
    let (count, rank) = (count as f64, rank as f64);
    let spread = deviations * (rank.min(count - rank).sqrt() + 3.0);
    let at = |rank: f64| (rank / count * u64::MAX as f64) as u64;
    (at(rank - spread), at(rank + spread) - at(rank - spread))
}

struct Sifted {
    /// For each class, the rows that are not below its window, and those that are.
    counts: Vec<[usize; 2]>,
    /// The class, the number and the row of those inside a window.
    inside: Vec<(u16, u64, usize)>,
}

impl Sifted {
    fn rows(&self, whole: &[usize]) -> usize {
        self.counts.iter().zip(whole).map(|([others, below], whole)| (others + below) * whole + below).sum()
    }
}

/// Marks the rows whose numbers are below their class's window.
fn sift(
    classes: &[u16],
    rows: Range<usize>,
    windows: &[(u64, u64)],
    stream: &Stream,
    lucky: &mut [u8],
) -> Result<Sifted> {
    let (mut stream, mut counts, mut inside) =
        (stream.skipped(rows.start), zeroed::<[usize; 2]>(windows.len())?, Vec::new());
    dispatch!(_ => {
        for ((row, &class), lucky) in rows.clone().zip(&classes[rows]).zip(lucky) {
            let (number, (least, width)) = (stream.bits(), windows[usize::from(class)]);
            *lucky = (number < least).into();
            counts[usize::from(class)][usize::from(number < least)] += 1;
            if number.wrapping_sub(least) <= width {
                push(&mut inside, (class, number, row))?;
            }
        }
        Ok(())
    })?;
    Ok(Sifted { counts, inside })
}

/// The rows inside the windows that complete each class, if the windows were wide enough.
fn settle(parts: &[Sifted], extra: &[usize]) -> Result<Option<Vec<usize>>> {
    let below = |class: usize| parts.iter().map(|part| part.counts[class][1]).sum();
    let missing = (0..extra.len()).map(|class| extra[class].checked_sub(below(class)));
    let Some(mut missing) = missing.collect::<Option<Vec<usize>>>() else { return Ok(None) };
    let mut inside = collect(parts.iter().flat_map(|part| part.inside.iter().copied()))?;
    inside.sort_unstable();
    let mut late = Vec::new();
    for (class, _, row) in inside {
        if let Some(left) = missing[usize::from(class)].checked_sub(1) {
            missing[usize::from(class)] = left;
            push(&mut late, row)?;
        }
    }
    Ok(missing.iter().all(|&left| left == 0).then_some(late))
}
