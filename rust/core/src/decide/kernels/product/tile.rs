//! Sixteen rows, checked and transposed so that each has a lane.

use fearless_simd::{f32x8, prelude::*};

use crate::Real;
use crate::decide::kernels::screen::Tally;
use crate::decide::posteriors::{Layout, Rows};
use crate::numeric::real::four_columns;
use crate::numeric::simd::{Octet, prefetch};

pub(in crate::decide::kernels) const TILE: usize = 16;

/// One column of a tile.
pub(in crate::decide::kernels) type Column = [Octet; 2];

/// Loads the first sixteen of `rows`, which ascend; if there are fewer, the last is repeated.
#[inline(always)]
pub(in crate::decide::kernels) fn load<S: Simd, T: Real>(
    simd: S,
    from: &Rows<T>,
    rows: &[usize],
    tile: &mut [Column],
) -> [Tally<S>; 2] {
    let mut tallies = [Tally::new(simd); 2];
    let (columns, consecutive) = (tile.len(), rows.get(TILE - 1) == Some(&(rows[0] + TILE - 1)));
    if from.layout == Layout::ColumnMajor && consecutive {
        for (column, out) in tile.iter_mut().enumerate() {
            let first = column * from.stride + rows[0];

            let values = &from.data[first..first + TILE];
            for half in 0..2 {
                out[half].store(tallies[half].admit(T::octet(simd, &values[8 * half..])));
            }
        }
        return tallies;
    }
    for half in 0..2 {
        let mut lanes = [0; 8];
        for lane in 0..8 {
            lanes[lane] = rows[(8 * half + lane).min(rows.len() - 1)];
        }
        if from.layout == Layout::RowMajor && columns >= 4 {
            tallies[half] = transpose(simd, from.data, &lanes, half, tile);
            continue;
        }
        for (column, out) in tile.iter_mut().enumerate() {
            let mut values = [0.0; 8];
            for lane in 0..8 {
                values[lane] = from.get(lanes[lane], column) as f32;
            }
            out[half].store(tallies[half].admit(f32x8::load_array(simd, values)));
        }
    }
    tallies
}

#[inline(always)]
fn transpose<S: Simd, T: Real>(
    simd: S,
    data: &[T],
    rows: &[usize; 8],
    half: usize,
    tile: &mut [Column],
) -> Tally<S> {
    let (columns, mut tally) = (tile.len(), Tally::new(simd));
    let mut lanes = [&data[..columns]; 8];
    for lane in 0..8 {
        lanes[lane] = &data[rows[lane] * columns..][..columns];
    }

    let (quads, rest) = tile.as_chunks_mut::<4>();
    for (quad, out) in quads.iter_mut().enumerate() {
        let transposed = four_columns(simd, &lanes, 4 * quad);
        for i in 0..4 {
            out[i][half].store(tally.admit(transposed[i]));
        }
    }
    if !rest.is_empty() {
        let transposed = four_columns(simd, &lanes, columns - 4);
        for (out, column) in rest.iter_mut().rev().zip(transposed.into_iter().rev()) {
            out[half].store(tally.admit(column));
        }
    }
    tally
}

/// Asks for some columns' worth of the tile that comes two after `row`. The kernels spread these
/// over their panels: in one burst they would fill the miss buffers and stall.
#[inline(always)]
pub(in crate::decide::kernels) fn prefetch_share<T: Real>(
    from: &Rows<T>,
    row: usize,
    first: usize,
    count: usize,
) {
    let (row, columns) = (row + 2 * TILE, first..from.columns.min(first + count));
    if from.layout == Layout::RowMajor {
        prefetch(from.data, row * from.columns + first * TILE, columns.len() * TILE);
    } else {
        for column in columns {
            prefetch(from.data, column * from.stride + row, TILE);
        }
    }
}

/// Asks for one column's worth of the eight rows from `row`.
#[inline(always)]
pub(in crate::decide::kernels) fn prefetch_eight<T: Real>(from: &Rows<T>, row: usize, column: usize) {
    let by_row = from.layout == Layout::RowMajor;
    prefetch(from.data, if by_row { row * from.columns + 8 * column } else { column * from.stride + row }, 8);
}

/// Stores the decisions of up to eight ascending `rows`.
#[inline(always)]
pub(in crate::decide::kernels) fn write(decisions: &[u16; 8], rows: &[usize], out: &mut [u16]) {
    if rows.get(7) == Some(&(rows[0] + 7)) {
        out[rows[0]..][..8].copy_from_slice(decisions);
    } else {
        for (row, decision) in rows.iter().zip(decisions) {
            out[*row] = *decision;
        }
    }
}
