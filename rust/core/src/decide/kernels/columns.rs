//! A block of rows copied into `f32` columns, for screens that cannot read them as they lie.

use fearless_simd::{f32x8, f32x16, f64x4, prelude::*};

use super::load::load;
use super::screen::{Validity, WideTally};
use crate::Real;
use crate::decide::posteriors::{Layout, Rows};
use crate::decide::rule::BLOCK;
use crate::numeric::real::{four_columns, sixteen_by_four};
use crate::numeric::simd::{Octet, dispatch_widest, for_each_bit, prefetch};

/// A block of this many entries stays in the second-level cache.
const ENTRIES: usize = 1 << 15;

#[derive(Default)]
pub(super) struct Columns {
    /// Column after column. Lanes past the last row hold anything.
    cells: Vec<Octet>,
    /// From one column to the next, in octets.
    stride: usize,
    rows: usize,
    width: usize,
}

impl Columns {
    pub fn rows_for(width: usize) -> usize {
        (ENTRIES / width / 64 * 64).clamp(if width < 8192 { 64 } else { 16 }, BLOCK)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn octets(&self) -> usize {
        self.rows.div_ceil(8)
    }

    #[inline(always)]
    pub fn column(&mut self, column: usize) -> &mut [Octet] {
        let octets = self.octets();
        &mut self.cells[column * self.stride..][..octets]
    }

    /// One column to write, and a way to read those before it.
    #[inline(always)]
    pub fn split<'a>(&'a mut self, column: usize) -> (impl Fn(usize) -> &'a [Octet], &'a mut [Octet]) {
        let (stride, octets) = (self.stride, self.octets());
        let (before, rest) = self.cells.split_at_mut(column * stride);
        let before = &*before;
        (move |column| &before[column * stride..][..stride], &mut rest[..octets])
    }

    /// The cells in tiles of sixteen rows, the tiles from one column to the next, and those in use in each.
    pub fn tiles(&mut self) -> (&mut [[f32; 16]], usize, usize) {
        (bytemuck::cast_slice_mut(&mut self.cells), self.stride / 2, self.rows.div_ceil(16))
    }

    /// Lists the rows whose first `given` columns are not surely valid probabilities.
    pub fn doubt(&self, given: usize, validity: Validity, doubtful: &mut Vec<usize>) {
        let (cells, stride): (&[[f32; 16]], _) = (bytemuck::cast_slice(&self.cells), self.stride / 2);
        dispatch_widest!(simd => for first in (0..self.rows).step_by(32) {
            let mut tallies = [WideTally::new(simd); 2];
            for column in 0..given {
                for (tally, p) in tallies.iter_mut().zip(&cells[column * stride + first / 16..][..2]) {
                    tally.admit(f32x16::load_array_ref(simd, p));
                }
            }
            let mut valid = 0;
            for (at, tally) in [tallies[0].halves(), tallies[1].halves()].as_flattened().iter().enumerate() {
                valid |= validity.lanes(tally).to_bitmask() << (8 * at);
            }
            for_each_bit!(lane in !valid & ((1 << (self.rows - first).min(32)) - 1) => doubtful.push(first + lane));
        });
    }

    /// The columns from `first` on.
    pub fn view(&self, first: usize) -> Rows<'_, f32> {
        Rows {
            data: bytemuck::cast_slice(&self.cells[first * self.stride..]),
            rows: self.rows,
            columns: self.width - first,
            layout: Layout::ColumnMajor,
            stride: 8 * self.stride,
            log_odds: false,
        }
    }

    /// Copies `from` into the first of `width` columns, each entry rounded once.
    pub fn load<T: Real>(&mut self, from: &Rows<T>, width: usize) {
        // An odd number of cache lines spreads the columns over the cache's sets.
        (self.rows, self.width, self.stride) = (from.rows, width, 4 * from.rows.div_ceil(32) + 2);
        self.cells.resize(width * self.stride, Octet::default());
        let whole = dispatch_widest!(simd => match from.layout {
            Layout::RowMajor if from.columns == 2 => self.unzip(simd, from),
            Layout::RowMajor => self.transpose(simd, from),
            Layout::ColumnMajor => self.copy(simd, from),
            Layout::Single(given) => self.complement(simd, &from.data[..from.rows], given),
            Layout::Planes(_) => 0,
        });
        if let (Layout::Single(given), true) = (from.layout, from.log_odds) {
            self.column(1 - given).fill(Octet::default());
        }
        for row in 8 * whole..from.rows {
            let entries = from.entries(row);
            for column in 0..from.columns {
                self.cells[column * self.stride + row / 8].0[row % 8] = entries(column) as f32;
            }
        }
    }

    /// This and the next three return the number of octets of rows that they have done.
    #[inline(always)]
    fn transpose<S: Simd, T: Real>(&mut self, simd: S, from: &Rows<T>) -> usize {
        let (columns, read) = (from.columns, from.columns.max(4));
        let (tiles, stride) = (if columns >= 4 { from.rows / 16 } else { 0 }, self.stride / 2);
        let cells: &mut [[f32; 16]] = bytemuck::cast_slice_mut(&mut self.cells);
        for (tile, rows) in from.data.chunks_exact(16 * columns).take(tiles).enumerate() {
            for quad in 0..columns.div_ceil(4) {
                prefetch(rows, (16 * columns).max(512) + 64 * quad, 64);
                let first = (4 * quad).min(columns - 4);
                for (i, column) in sixteen_by_four(simd, rows, first).iter().enumerate() {
                    column.store_array(&mut cells[(first + i) * stride + tile]);
                }
            }
        }
        for octet in 2 * tiles..from.rows / 8 {
            let first = 8 * octet * columns;
            let Some(window) = from.data.get(first..first + 7 * columns + read) else { return octet };
            let mut lanes = [window; 8];
            for lane in 0..8 {
                lanes[lane] = &window[lane * columns..][..read];
            }
            for quad in 0..columns.div_ceil(4) {
                prefetch(window, (8 * columns).max(512) + 32 * quad, 32);
                let first = (4 * quad).min(read - 4);
                let transposed = four_columns(simd, &lanes, first);
                for i in 0..4 {
                    if i < columns {
                        self.cells[(first + i) * self.stride + octet].store(transposed[i]);
                    }
                }
            }
        }
        from.rows / 8
    }

    #[inline(always)]
    fn unzip<S: Simd, T: Real>(&mut self, simd: S, from: &Rows<T>) -> usize {
        let (from, (first, second)) =
            (Rows { layout: Layout::RowMajor, ..*from }, self.cells.split_at_mut(self.stride));
        for (octet, (first, second)) in first.iter_mut().zip(second).take(from.rows / 8).enumerate() {
            let Some(pair) = load::<S, T, 2>(simd, &from, 8 * octet) else { return octet };
            first.store(pair[0]);
            second.store(pair[1]);
        }
        from.rows / 8
    }

    #[inline(always)]
    fn copy<S: Simd, T: Real>(&mut self, simd: S, from: &Rows<T>) -> usize {
        for column in 0..from.columns {
            let values = from.data[column * from.stride..][..from.rows].as_chunks::<8>().0;
            for (out, values) in self.column(column).iter_mut().zip(values) {
                prefetch(values, if column + 1 < from.columns { from.stride } else { from.rows }, 8);
                out.store(T::octet(simd, values));
            }
        }
        from.rows / 8
    }

    #[inline(always)]
    fn complement<S: Simd, T: Real>(&mut self, simd: S, values: &[T], given: usize) -> usize {
        let (one, (first, second)) = (f64x4::splat(simd, 1.0), self.cells.split_at_mut(self.stride));
        let (own, other) = if given == 0 { (first, second) } else { (second, first) };
        for ((own, other), values) in own.iter_mut().zip(other).zip(values.as_chunks::<8>().0) {
            prefetch(values, BLOCK, 8);
            own.store(T::octet(simd, values));
            let rest: f32x8<S> =
                simd.narrow_f64x4(one - T::exact(simd, values), one - T::exact(simd, &values[4..]));
            other.store(rest);
        }
        values.len() / 8
    }
}
