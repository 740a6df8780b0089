//! The boundary of the smallest keys, in linear time and without moving them.

use crate::Result;
use crate::threads::Split;

/// A key that no selection includes.
pub(crate) const NEVER: u64 = u64::MAX;
const BITS: u32 = 12;
/// So few keys are selected among directly.
const FEW: usize = 1 << 15;

/// Everything below `key` is selected, and the first `equals` entries that equal it.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    pub key: u64,
    pub equals: usize,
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
pub(crate) fn smallest(keys: &[u64], mut count: usize) -> Result<Cut> {
    // Fix the boundary's bits from the top, until few keys share them.
    let (mut prefix, mut free_bits, mut sharing) = (0u64, 64, keys.len());
    let split = Split::new(keys.len(), 1.0, 1);
    while sharing > FEW.max(keys.len() / 16) && free_bits > 0 {
        let shift = free_bits - BITS.min(free_bits);
        let parts = split.map(|rows| {
            // Keys outside the prefix spread over spare counters, so that they do not queue on one.
            let mut counts = vec![0usize; 2 << BITS];
            for (turn, &key) in keys[rows].iter().enumerate() {
                let digit = (key >> shift).wrapping_sub(prefix >> shift);
                counts[digit.min((1 << BITS) + turn as u64 % 8) as usize] += 1;
            }
            Ok(counts)
        })?;
        for digit in 0..1 << (free_bits - shift) {
            sharing = parts.iter().map(|counts| counts[digit]).sum();
            if count <= sharing {
                prefix |= (digit as u64) << shift;
                break;
            }
            count -= sharing;
        }
        free_bits = shift;
    }
    if free_bits == 0 {
        return Ok(Cut { key: prefix, equals: count });
    }
    let span = u64::MAX >> (64 - free_bits);
    let shares = |key: &u64| key.wrapping_sub(prefix) <= span;
    let mut near =
        split.map(|rows| Ok(keys[rows].iter().copied().filter(shares).collect::<Vec<_>>()))?.concat();
    let (below, &mut key, _) = near.select_nth_unstable(count - 1);
    Ok(Cut { key, equals: count - below.iter().filter(|&&other| other < key).count() })
}
