//! One row as the methods see it: how it is loaded, what they answer, and the helpers they share.

use fearless_simd::{f32x8, prelude::*};

use crate::decide::kernels::open::Open;
use crate::decide::kernels::screen::{Tally, Validity};
use crate::decide::posteriors::{Layout, Rows};
use crate::numeric::real::four_columns;
use crate::numeric::simd::{Octet, prefetch};
use crate::runtime::memory::filled;
use crate::{Real, Result};

/// Column-major rows are transposed this many at a time.
pub(super) const STRIP: usize = 32;
const BYTES_AHEAD: usize = 2048;

/// A checked row in `f32`, padded with zeros.
pub(super) struct Row<'a> {
    pub p: &'a [Octet],
    pub sum: f32,
    /// The largest entry, unless some entry was negative.
    pub top: f32,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn new<S: Simd>(p: &'a [Octet], tally: &Tally<S>) -> Self {
        Self { p, sum: tally.sum.reduce_sum(), top: f32::from_bits(tally.worst.reduce_max()) }
    }

    #[inline(always)]
    pub fn is_in(&self, range: Validity) -> bool {
        range.holds(self.sum, self.top.to_bits())
    }
}

pub(super) enum Verdict {
    Decided(u16),
    /// Every tied action is among the survivors.
    Survivors,
    Unknown,
    /// Unknown, after much work.
    Failed,
}

impl Verdict {
    #[inline(always)]
    pub fn among(survivors: &[u16]) -> Self {
        if let [only] = *survivors { Self::Decided(only) } else { Self::Survivors }
    }
}

/// Notes what was found for row `at`. Unless it is surely `valid`, the rule will check it.
#[inline(always)]
pub(super) fn record(
    verdict: Verdict,
    valid: bool,
    survivors: &[u16],
    (at, out): (usize, &mut [u16]),
    open: &mut Open,
) {
    if !valid {
        open.doubtful.push(at);
    }
    match verdict {
        Verdict::Decided(action) => out[at] = action,
        Verdict::Survivors => open.contests.push(at, survivors),
        Verdict::Unknown | Verdict::Failed => open.rows.push(at),
    }
}

/// One row in any layout.
#[inline(always)]
pub(super) fn load_any<S: Simd, T: Real>(simd: S, from: &Rows<T>, row: usize, out: &mut [Octet]) -> Tally<S> {
    if from.layout == Layout::RowMajor {
        return load_row(simd, from, row, out);
    }
    out[from.columns.div_ceil(8) - 1] = Octet::default();
    let entries: &mut [f32] = bytemuck::cast_slice_mut(out);
    for (column, entry) in entries[..from.columns].iter_mut().enumerate() {
        *entry = from.data[column * from.stride + row].into() as f32;
    }
    admit_in_place(simd, out)
}

#[inline(always)]
pub(super) fn load_row<S: Simd, T: Real>(simd: S, from: &Rows<T>, row: usize, out: &mut [Octet]) -> Tally<S> {
    let (first, mut tally) = (row * from.columns, Tally::new(simd));
    let (whole, rest) = from.data[first..first + from.columns].as_chunks::<8>();
    let ahead = first + from.columns.max(BYTES_AHEAD / size_of::<T>());
    for (index, (values, out)) in whole.iter().zip(&mut *out).enumerate() {
        prefetch(from.data, ahead + 8 * index, 8);
        out.store(tally.admit(T::octet(simd, values)));
    }
    if !rest.is_empty() {
        let wanted = f32x8::load_array(simd, [0., 1., 2., 3., 4., 5., 6., 7.]).simd_lt(rest.len() as f32);
        let mut values = f32x8::splat(simd, 0.0);
        if let Some(with_next_row) = from.data.get(first + 8 * whole.len()..first + 8 * whole.len() + 8) {
            values = wanted.select(T::octet(simd, with_next_row), values);
        } else {
            for (lane, &value) in rest.iter().enumerate() {
                values[lane] = value.into() as f32;
            }
        }
        out[whole.len()].store(tally.admit(values));
    }
    tally
}

/// Transposes up to `STRIP` column-major rows from `first` on, unchecked.
#[inline(always)]
pub(super) fn load_strip<S: Simd, T: Real>(simd: S, from: &Rows<T>, first: usize, out: &mut [Octet]) {
    let (octets, count) = (from.columns.div_ceil(8), STRIP.min(from.rows - first));
    let whole = if count == STRIP { from.columns / 8 } else { 0 };
    for octet in 0..whole {
        let mut lanes = [&from.data[..STRIP]; 8];
        for lane in 0..8 {
            let at = (8 * octet + lane) * from.stride + first;
            prefetch(from.data, at + STRIP, STRIP);
            lanes[lane] = &from.data[at..at + STRIP];
        }
        for quad in 0..STRIP / 4 {
            let rows = four_columns(simd, &lanes, 4 * quad);
            for i in 0..4 {
                out[(4 * quad + i) * octets + octet].store(rows[i]);
            }
        }
    }
    for column in 8 * whole..8 * octets {
        for row in 0..count {
            let value = if column < from.columns { from.get(first + row, column) } else { 0.0 };
            out[row * octets + column / 8].0[column % 8] = value as f32;
        }
    }
}

#[inline(always)]
pub(super) fn admit_in_place<S: Simd>(simd: S, row: &mut [Octet]) -> Tally<S> {
    let mut tally = Tally::new(simd);
    for octet in row {
        octet.store(tally.admit(octet.load(simd)));
    }
    tally
}

/// `count` vectors of `len` values, each padded with `padding` to whole octets.
pub(super) fn padded(
    count: usize,
    len: usize,
    padding: f32,
    value: impl Fn(usize, usize) -> f32,
) -> Result<Vec<Octet>> {
    let mut octets = filled(count * len.div_ceil(8), Octet([padding; 8]))?;
    for (vector, octets) in octets.chunks_mut(len.div_ceil(8)).enumerate() {
        for index in 0..len {
            octets[index / 8].0[index % 8] = value(vector, index);
        }
    }
    Ok(octets)
}

#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, a: &[Octet], b: &[Octet]) -> f32 {
    let mut sums = [f32x8::splat(simd, 0.0); 4];
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    for (a, b) in a.iter().zip(b) {
        for i in 0..4 {
            sums[i] = a[i].load(simd).mul_add(b[i].load(simd), sums[i]);
        }
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        sums[0] = a.load(simd).mul_add(b.load(simd), sums[0]);
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
}
