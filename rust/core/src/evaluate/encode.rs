//! Numeric labels to positions.

use crate::error::require;
use crate::numeric::count::all_below;
use crate::numeric::simd::{dispatch, prefetch};
use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Error, Result};

const UNKNOWN: u16 = u16::MAX;
/// Labels that span no more than this are looked up in a table, others by bisection.
const WIDEST_TABLE: u64 = 1 << 16;

/// A number that can be a label.
pub trait NumericLabel: Copy + Sync {
    /// Equal exactly when the labels are, and close for integers that are close.
    fn key(self) -> u64;
}

macro_rules! labels {
    ($($number:ty)* => |$label:ident| $key:expr) => {$(
        impl NumericLabel for $number {
            #[inline(always)]
            fn key(self) -> u64 {
                let $label = self;
                $key
            }
        }
    )*};
}
labels!(u8 u16 u32 u64 => |label| label as u64);
labels!(i8 i16 i32 i64 => |label| label as i64 as u64 ^ 1 << 63);
labels!(f32 f64 => |label| (label as f64 + 0.0).to_bits());

/// Writes to `out` the entry of `positions` that goes with each value's entry of `labels`.
pub fn encode_labels<T: NumericLabel>(
    values: &[T],
    labels: &[T],
    positions: &[u16],
    out: &mut [u16],
) -> Result<()> {
    require(values.len() == out.len() && labels.len() == positions.len(), "the lengths differ")?;
    let mut known: Vec<(u64, u16)> =
        labels.iter().map(|label| label.key()).zip(positions.iter().copied()).collect();
    known.sort_unstable();
    let in_sequence =
        |(step, &(key, position)): (u64, &(u64, u16))| (key - known[0].0, position.into()) == (step, step);
    match (known.first(), known.last()) {
        // The usual 0, 1, 2, ... need no table, so they vectorise.
        (Some(&(low, _)), _) if (0..).zip(&known).all(in_sequence) => {
            let count = known.len() as u64;
            encode(values, out, move |key| {
                if key.wrapping_sub(low) < count { key.wrapping_sub(low) as u16 } else { UNKNOWN }
            })
        }
        (Some(&(low, _)), Some(&(high, _))) if high - low < WIDEST_TABLE => {
            let mut table = vec![UNKNOWN; (high - low) as usize + 2];
            for &(key, position) in &known {
                table[(key - low) as usize] = position;
            }
            let (table, last) = (&table[..], table.len() as u64 - 1);
            encode(values, out, move |key| table[key.wrapping_sub(low).min(last) as usize])
        }
        _ => encode(values, out, |key| {
            known.binary_search_by_key(&key, |pair| pair.0).map_or(UNKNOWN, |at| known[at].1)
        }),
    }
}

fn encode<T: NumericLabel>(
    values: &[T],
    out: &mut [u16],
    position: impl Fn(u64) -> u16 + Sync + Copy,
) -> Result<()> {
    let fill = |rows: std::ops::Range<usize>, out: &mut [u16]| {
        dispatch!(_ => look_up(&values[rows.clone()], out, position));
        if all_below(out, UNKNOWN.into()) {
            return Ok(());
        }
        Err(Error::Label {
            row: rows.start + out.iter().take_while(|&&position| position != UNKNOWN).count(),
        })
    };
    Split::new(values.len(), nanos::LOOK_UP, 1).fill(out, 1, fill).map(drop)
}

#[inline(always)]
fn look_up<T: NumericLabel>(values: &[T], out: &mut [u16], position: impl Fn(u64) -> u16) {
    for (out, values) in out.chunks_mut(64).zip(values.chunks(64)) {
        prefetch(values, 256, 64);
        for (out, value) in out.iter_mut().zip(values) {
            *out = position(value.key());
        }
    }
}
