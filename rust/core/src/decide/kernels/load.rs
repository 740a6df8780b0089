//! Eight rows of a few columns, transposed into registers.

use fearless_simd::{f32x8, prelude::*};

use crate::Real;
use crate::decide::posteriors::{Layout, Rows};
use crate::numeric::simd::{prefetch, transpose_halves};

const BYTES_AHEAD: usize = 6144;

/// The columns of eight rows. Rows are read four entries at a time, so with fewer than four
/// columns the very last rows cannot be.
#[inline(always)]
pub(super) fn load<S: Simd, T: Real, const K: usize>(
    simd: S,
    from: &Rows<T>,
    row: usize,
) -> Option<[f32x8<S>; K]> {
    let mut columns = [f32x8::splat(simd, 0.0); K];
    if from.layout == Layout::ColumnMajor {
        for column in 0..K {
            let first = column * from.stride + row;
            prefetch(from.data, first + 512 / size_of::<T>(), 8);
            columns[column] = T::octet(simd, &from.data[first..first + 8]);
        }
        return Some(columns);
    }
    prefetch(from.data, row * K + BYTES_AHEAD / size_of::<T>(), 8 * K);
    if K == 2 {
        let both = &from.data[2 * row..][..16];
        let (first, second) = T::octet(simd, both).deinterleave(T::octet(simd, &both[8..]));
        (columns[0], columns[K - 1]) = (first, second);
        return Some(columns);
    }
    let window = from.data.get(row * K..)?.get(..7 * K + K.max(4))?;
    for quad in 0..K.div_ceil(4) {
        let first = (4 * quad).min(K.saturating_sub(4));
        let mut rows = [columns[0]; 4];
        for i in 0..4 {
            rows[i] = T::pair(simd, &window[i * K + first..], &window[(i + 4) * K + first..]);
        }
        let transposed = transpose_halves(simd, rows);
        columns[first..K.min(first + 4)].copy_from_slice(&transposed[..K.min(4)]);
    }
    Some(columns)
}
