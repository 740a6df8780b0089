//! Sixteen rows, checked and transposed so that each has a lane.

use fearless_simd::{f32x8, prelude::*, u32x8};

use crate::Real;
use crate::decide::kernels::screen::{Tally, WideTally};
use crate::decide::posteriors::{Layout, Rows};
use crate::numeric::real::{four_columns, sixteen_by_four};
use crate::numeric::simd::{Octet, dispatch_widest, prefetch, prefetch_line};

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
    let [(low, low_worst), (high, high_worst)] = load_apart(from, rows, tile);
    [
        Tally { sum: f32x8::load_array(simd, low), worst: u32x8::load_array(simd, low_worst) },
        Tally { sum: f32x8::load_array(simd, high), worst: u32x8::load_array(simd, high_worst) },
    ]
}

/// One copy for all the kernels, which would take long to compile with one each.
#[inline(never)]
fn load_apart<T: Real>(from: &Rows<T>, rows: &[usize], tile: &mut [Column]) -> [([f32; 8], [u32; 8]); 2] {
    dispatch_widest!(simd => {
        let [low, high] = load_any(simd, from, rows, tile);
        [(*low.sum, *low.worst), (*high.sum, *high.worst)]
    })
}

#[inline(always)]
fn load_any<S: Simd, T: Real>(simd: S, from: &Rows<T>, rows: &[usize], tile: &mut [Column]) -> [Tally<S>; 2] {
    let (mut tallies, columns) = ([Tally::new(simd); 2], tile.len());
    if rows.get(TILE - 1) == Some(&(rows[0] + TILE - 1)) && columns >= 4 {
        return load_consecutive(simd, from, rows[0], tile, Ahead::default());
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

/// Loads the sixteen rows from `row` on, which have four columns or more, and asks for those `ahead`.
#[inline(always)]
pub(in crate::decide::kernels) fn load_consecutive<S: Simd, T: Real>(
    simd: S,
    from: &Rows<T>,
    row: usize,
    tile: &mut [Column],
    mut ahead: Ahead,
) -> [Tally<S>; 2] {
    let (mut tally, columns) = (WideTally::new(simd), tile.len());
    macro_rules! admit {
        ($p:expr, $out:expr) => {{
            tally.admit($p).store_slice(bytemuck::cast_slice_mut($out));
            ahead.prefetch_next();
        }};
    }
    if from.layout == Layout::ColumnMajor {
        for (column, out) in tile.iter_mut().enumerate() {
            let values = &from.data[column * from.stride + row..][..TILE];
            admit!(T::octet(simd, values).combine(T::octet(simd, &values[8..])), out);
        }
        return tally.halves();
    }
    let (rows, (quads, rest)) = (&from.data[row * columns..][..TILE * columns], tile.as_chunks_mut::<4>());
    for (quad, out) in quads.iter_mut().enumerate() {
        let transposed = sixteen_by_four(simd, rows, 4 * quad);
        for i in 0..4 {
            admit!(transposed[i], &mut out[i]);
        }
    }
    if !rest.is_empty() {
        let transposed = sixteen_by_four(simd, rows, columns - 4);
        for i in 1..4 {
            if let Some(out) = (i + rest.len()).checked_sub(4).and_then(|at| rest.get_mut(at)) {
                admit!(transposed[i], out);
            }
        }
    }
    tally.halves()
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

/// Rows that will be read later, to be asked for a column at a time by a loop that has no time to work out
/// addresses. The default is none.
#[derive(Clone, Copy, Default)]
pub(in crate::decide::kernels) struct Ahead {
    address: usize,
    /// In bytes: from one row to the next, from one column's worth of a tile to the next, and from its first
    /// line to its last.
    per_row: usize,
    step: usize,
    span: usize,
}

impl Ahead {
    /// The rows that lie `lead` beyond those of `from`.
    pub fn new<T: Real>(from: &Rows<T>, lead: usize) -> Self {
        let (per_row, step) =
            if from.layout == Layout::RowMajor { (from.columns, TILE) } else { (1, from.stride) };
        let (size, address) = (size_of::<T>(), from.data.as_ptr().addr());
        Self { address, per_row: per_row * size, step: step * size, span: TILE * size - 64 }.at(lead)
    }

    #[inline(always)]
    pub fn at(self, row: usize) -> Self {
        Self { address: self.address + row * self.per_row, ..self }
    }

    #[inline(always)]
    pub fn prefetch_next(&mut self) {
        if self.step > 0 {
            prefetch_line(std::ptr::without_provenance(self.address));
            if self.span > 0 {
                prefetch_line(std::ptr::without_provenance(self.address + self.span));
            }
            self.address = self.address.wrapping_add(self.step);
        }
    }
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
