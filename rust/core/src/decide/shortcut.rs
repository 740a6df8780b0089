//! Many classes: one row at a time, through a kernel that skips most of the matrix product.

use fearless_simd::{f32x8, prelude::*};

use super::convex::Convex;
use super::diagonal::Diagonal;
use super::peaked::{self, Peaked};
use super::rule::{Batch, Rule};
use super::screen::{Screen, Tally};
use super::tile::four_columns;
use crate::posteriors::Layout;
use crate::simd::{Octet, dispatch, prefetch};
use crate::{Posteriors, Real, Result};

/// Column-major rows are transposed this many at a time.
const STRIP: usize = 32;
/// After this many rows in succession that have no shortcut, the rest of a block is not tried.
const PATIENCE: usize = 12;

/// A checked row in `f32`, padded with zeros.
pub(super) struct Row<'a> {
    pub p: &'a [Octet],
    pub sum: f32,
    /// The largest entry, unless some entry was negative.
    pub top: f32,
}

pub(super) enum Verdict {
    Decided(u16),
    /// Every tied action is among the survivors.
    Survivors,
    Unknown,
}

enum Method {
    Diagonal(Diagonal),
    Convex(Convex),
    Peaked(Peaked),
}

pub(super) struct Shortcut {
    screen: Screen,
    method: Method,
}

#[derive(Default)]
pub(super) struct Scratch {
    rows: Vec<Octet>,
    survivors: Vec<u16>,
    peaked: peaked::Scratch,
}

impl Shortcut {
    /// Each method starts at the size from which it beats the dense kernel.
    pub fn new(rule: &Rule, screen: Screen) -> Option<Self> {
        let size = rule.class_of.len().min(rule.costs.actions());
        let method = (size >= 32).then(|| Diagonal::new(rule, &screen).map(Method::Diagonal))?;
        let method =
            method.or_else(|| (size >= 96).then(|| Convex::new(rule, &screen).map(Method::Convex))?);
        let method = method.or_else(|| (size >= 80).then(|| Method::Peaked(Peaked::new(rule, &screen))))?;
        Some(Self { screen, method })
    }

    pub fn name(&self) -> &'static str {
        match self.method {
            Method::Diagonal(_) => "diagonal",
            Method::Convex(_) => "convex",
            Method::Peaked(_) => "peaked",
        }
    }

    /// Decides the leading rows and returns their number. Those with no shortcut, and those that
    /// are bad, go to `open`.
    pub fn decide<T: Real>(
        &self,
        rule: &Rule,
        batch: &Batch<T>,
        (start, out): (usize, &mut [u16]),
        open: &mut Vec<usize>,
        scratch: &mut Scratch,
    ) -> Result<usize> {
        dispatch!(simd => self.run(simd, rule, batch, (start, out), open, scratch))
    }

    #[inline(always)]
    fn run<S: Simd, T: Real>(
        &self,
        simd: S,
        rule: &Rule,
        batch: &Batch<T>,
        (start, out): (usize, &mut [u16]),
        open: &mut Vec<usize>,
        Scratch { rows, survivors, peaked }: &mut Scratch,
    ) -> Result<usize> {
        let (from, screen) = (&batch.posteriors, &self.screen);
        let (octets, row_major) = (from.columns.div_ceil(8), from.layout == Layout::RowMajor);
        rows.resize(octets * if row_major { 1 } else { STRIP }, Octet::default());
        let mut misses = 0;
        for (index, out) in out.iter_mut().enumerate() {
            let row = start + index;
            let (p, tally);
            if row_major {
                p = &mut rows[..];
                tally = load_row(simd, from, row, p);
            } else {
                if index % STRIP == 0 {
                    load_strip(simd, from, row, rows);
                }
                p = &mut rows[index % STRIP * octets..][..octets];
                tally = admit_in_place(simd, p);
            }
            let (sum, worst) = (tally.sum.reduce_sum(), tally.worst.reduce_max());
            let usable =
                screen.is_valid(sum, worst) || (screen.is_bounded(sum) && rule.check(batch, row).is_ok());
            survivors.clear();
            let checked = Row { p, sum, top: f32::from_bits(worst) };
            let verdict = match &self.method {
                _ if !usable => Verdict::Unknown,
                Method::Diagonal(method) => method.search(simd, screen, &checked, survivors),
                Method::Convex(method) => method.search(simd, screen, &checked, survivors),
                Method::Peaked(method) => method.search(simd, screen, &checked, survivors, peaked),
            };
            misses = if matches!(verdict, Verdict::Unknown) { misses + 1 } else { 0 };
            match verdict {
                Verdict::Decided(action) => *out = action,
                Verdict::Survivors => {
                    survivors.sort_unstable();
                    *out = rule.decide_among(batch, row, Some(survivors))?;
                }
                Verdict::Unknown => open.push(row),
            }
            if misses == PATIENCE {
                return Ok(index + 1);
            }
        }
        Ok(out.len())
    }
}

#[inline(always)]
fn load_row<S: Simd, T: Real>(simd: S, from: &Posteriors<T>, row: usize, out: &mut [Octet]) -> Tally<S> {
    let (first, mut tally) = (row * from.columns, Tally::new(simd));
    let (whole, rest) = from.data[first..first + from.columns].as_chunks::<8>();
    let ahead = first + from.columns.max(2048 / size_of::<T>());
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
fn load_strip<S: Simd, T: Real>(simd: S, from: &Posteriors<T>, first: usize, out: &mut [Octet]) {
    let (octets, count) = (from.columns.div_ceil(8), STRIP.min(from.rows - first));
    let whole = if count == STRIP { from.columns / 8 } else { 0 };
    for octet in 0..whole {
        let mut lanes = [&from.data[..STRIP]; 8];
        for lane in 0..8 {
            let at = (8 * octet + lane) * from.rows + first;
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
fn admit_in_place<S: Simd>(simd: S, row: &mut [Octet]) -> Tally<S> {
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
) -> Vec<Octet> {
    let mut octets = vec![Octet([padding; 8]); count * len.div_ceil(8)];
    for (vector, octets) in octets.chunks_mut(len.div_ceil(8)).enumerate() {
        for index in 0..len {
            octets[index / 8].0[index % 8] = value(vector, index);
        }
    }
    octets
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
