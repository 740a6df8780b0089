//! Smooth tables, such as distances: a product of low rank estimates every action, and few are summed in full.
//!
//! The table is that product plus a residual. The row's large entries meet the residual exactly. By
//! Cauchy-Schwarz, the others add at most their norm times that of the action's residuals.
//!
//! Bound: rounding, here and in the residual, moves an estimate by at most `(k + 256) u` of the greatest size that
//! the product's terms can have together. An action whose lower bound is beyond [`Screen::reach`] of some full
//! sum cannot be tied.

use fearless_simd::{f32x8, f32x16, prelude::*};

use super::dots::Dots;
use super::row::{Row, Verdict, dot, padded};
use crate::Result;
use crate::decide::kernels::open::SURVIVOR_COST;
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::{Screen, TINY, UNIT_ROUNDOFF};
use crate::numeric::simd::{Octet, dispatch, dispatch_widest, for_each_bit, prefetch};
use crate::runtime::memory::filled;

const RANK: usize = 32;
/// Rows that share each pass over the factors.
pub(super) const GROUP: usize = 8;
const MOST_CELLS: usize = 1 << 24;
/// After so many directions, the most that may be left of the squares that the first one left.
const MOST_LEFT: [(usize, f32); 2] = [(6, 0.8), (RANK - 1, 0.08)];
/// An entry is large from this share of the row's sum.
const LARGE: f32 = 1.0 / 64.0;

/// `RANK` numbers.
type Wide = [Octet; RANK / 8];

pub(super) struct Smooth {
    actions: usize,
    dots: Dots,
    /// For each column, its place in each direction.
    directions: Vec<Wide>,
    /// For each `RANK` actions and each direction, how much they have of it.
    loadings: Vec<Wide>,
    /// Column after column.
    residuals: Vec<Octet>,
    /// Of each action's residuals. Spare actions have NaN, which no comparison keeps.
    norms: Vec<Octet>,
    error: f32,
}

#[derive(Default)]
pub(super) struct Scratch {
    /// Row after row.
    estimates: Vec<Wide>,
}

#[inline(always)]
fn add_multiple<S: Simd>(simd: S, out: &mut [Octet], values: &[Octet], factor: f32) {
    for (out, values) in out.iter_mut().zip(values) {
        out.store(values.load(simd).mul_add(factor, out.load(simd)));
    }
}

/// Takes one more direction out of the rows of `rest`: that of the longest, turned once towards them all.
/// Returns it, each row's loading, and the squares that are left in each.
#[inline(always)]
fn deflate<S: Simd>(
    simd: S,
    rest: &mut [Octet],
    octets: usize,
    longest: usize,
) -> (Vec<Octet>, Vec<f32>, Vec<f32>) {
    let (start, mut direction) =
        (rest[longest * octets..][..octets].to_vec(), vec![Octet::default(); octets]);
    let unit = 1.0 / dot(simd, &start, &start).max(TINY);
    for row in rest.chunks(octets) {
        add_multiple(simd, &mut direction, row, dot(simd, row, &start) * unit);
    }
    let (length, (mut loadings, mut squares)) =
        (dot(simd, &direction, &direction).sqrt(), (Vec::new(), Vec::new()));
    // Tiny numbers become 0, so that no product is subnormal.
    let kept = |value: f32| if value.abs() > 1e-9 { value } else { 0.0 };
    direction.iter_mut().for_each(|octet| octet.0 = octet.0.map(|value| kept(value / length.max(1e-6))));
    for row in rest.chunks_mut(octets) {
        let loading = kept(dot(simd, row, &direction));
        add_multiple(simd, row, &direction, -loading);
        loadings.push(loading);
        squares.push(dot(simd, row, row));
    }
    (direction, loadings, squares)
}

impl Smooth {
    pub fn new(regrets: &Regrets, screen: &Screen, dots: &Dots) -> Result<Option<Self>> {
        let (actions, columns, octets) = (regrets.actions, regrets.columns, regrets.columns.div_ceil(8));
        if actions * columns > MOST_CELLS || columns > usize::from(u16::MAX) {
            return Ok(None);
        }
        let mut rest =
            padded(actions, columns, 0.0, |action, column| screen.scaled(regrets.get(action, column)))?;
        let (mut directions, mut loadings) =
            (filled(columns, Wide::default())?, filled(actions.next_multiple_of(RANK), Wide::default())?);
        let (mut squares, mut first_left, mut size) = (vec![0f32; actions], 0.0, 1.0);
        for rank in 0..RANK {
            let longest = (0..actions).max_by(|&a, &b| squares[a].total_cmp(&squares[b])).unwrap_or(0);
            let (direction, own);
            (direction, own, squares) = dispatch!(simd => deflate(simd, &mut rest, octets, longest));
            let (direction, left): (&[f32], f32) = (bytemuck::cast_slice(&direction), squares.iter().sum());
            first_left = if rank == 0 { left } else { first_left };
            if MOST_LEFT.iter().any(|&(after, share)| rank == after && left > share * first_left) {
                return Ok(None);
            }
            directions.iter_mut().zip(direction).for_each(|(all, &own)| all[rank / 8].0[rank % 8] = own);
            for (action, &own) in own.iter().enumerate() {
                loadings[action / RANK * RANK + rank][action % RANK / 8].0[action % 8] = own;
            }
            let largest = |values: &[f32]| values.iter().fold(0f32, |most, value| most.max(value.abs()));
            size += largest(direction) * largest(&own);
        }
        let margin = 1.0 + (columns + 16) as f32 * f32::EPSILON;
        Ok(Some(Self {
            actions,
            dots: dots.clone(),
            directions,
            loadings,
            residuals: padded(columns, actions, 0.0, |column, action| {
                rest[action * octets + column / 8].0[column % 8]
            })?,
            norms: padded(1, actions, f32::NAN, |_, action| squares[action].sqrt() * margin)?,
            error: 1.02 * (columns + 256) as f32 * UNIT_ROUNDOFF * size,
        }))
    }

    /// The product's estimates for a group of rows.
    #[inline(never)]
    pub fn estimate(&self, rows: &[Octet], Scratch { estimates }: &mut Scratch) {
        let (mut parts, width) = ([Wide::default(); GROUP], self.loadings.len() / RANK);
        estimates.resize(GROUP * width, Wide::default());
        dispatch_widest!(simd => {
            product(simd, bytemuck::cast_slice(rows), &self.directions, &mut parts, 1);
            for (at, loadings) in self.loadings.chunks(RANK).enumerate() {
                product(simd, bytemuck::cast_slice(&parts), loadings, &mut estimates[at..], width);
            }
        });
    }

    /// `row` is that in `place` of the group last estimated.
    #[inline(always)]
    pub fn search<S: Simd>(
        &self,
        simd: S,
        screen: &Screen,
        (row, place): (&Row, usize),
        survivors: &mut Vec<u16>,
        (scratch, sums): (&mut Scratch, &mut Vec<[f32; 4]>),
    ) -> Verdict {
        let (width, octets) = (self.loadings.len() / RANK, self.norms.len());
        let estimates = &mut scratch.estimates[place * width..].as_flattened_mut()[..octets];
        let (zero, mut squares) = (f32x8::splat(simd, 0.0), [f32x8::splat(simd, 0.0); 2]);
        for (octet, p) in row.p.iter().enumerate() {
            let is_large = p.load(simd).simd_ge(LARGE * row.sum);
            let small = is_large.select(zero, p.load(simd));
            squares = [squares[1], small.mul_add(small, squares[0])];
            for_each_bit!(lane in is_large.to_bitmask() => {
                survivors.push((8 * octet + lane) as u16);
                prefetch(&self.residuals, (8 * octet + lane) * octets, 16);
            });
        }
        for column in survivors.drain(..).map(usize::from) {
            add_multiple(
                simd,
                estimates,
                &self.residuals[column * octets..],
                row.p[column / 8].0[column % 8],
            );
        }
        let (tail, mut least) =
            ((squares[0] + squares[1]).reduce_sum().sqrt(), f32x8::splat(simd, f32::INFINITY));
        for (estimate, norms) in estimates.iter_mut().zip(&self.norms) {
            let lower = norms.load(simd).mul_add(-tail, estimate.load(simd));
            least = lower.simd_lt(least).select(lower, least);
            estimate.store(lower);
        }
        at_most(simd, estimates, least.reduce_min(), survivors);
        let Some(&promising) = survivors.first() else { return Verdict::Unknown };
        let upper = dot(simd, row.p, self.dots.regrets(promising.into(), row.p.len()));
        at_most(simd, estimates, screen.reach(upper, row.sum) + self.error * row.sum, survivors);
        if SURVIVOR_COST * survivors.len() > self.actions || survivors.is_empty() {
            return Verdict::Failed;
        } else if survivors.len() > 1 {
            self.dots.keep_cheapest(simd, row, survivors, sums);
        }
        Verdict::among(survivors)
    }
}

#[inline(always)]
fn at_most<S: Simd>(simd: S, values: &[Octet], limit: f32, places: &mut Vec<u16>) {
    places.clear();
    for (word, values) in values.chunks(8).enumerate() {
        let mut bits = 0;
        for values in values.iter().rev() {
            bits = bits << 8 | values.load(simd).simd_le(limit).to_bitmask();
        }
        for_each_bit!(at in bits => places.push((64 * word + at) as u16));
    }
}

/// Multiplies a group of `rows` by `table`. The results go to every `stride`th place of `out`.
#[inline(always)]
fn product<S: Simd>(simd: S, rows: &[f32], table: &[Wide], out: &mut [Wide], stride: usize) {
    // As many rows as have registers for their sums.
    if const { size_of::<S::f32s>() == 64 } {
        abreast::<S, GROUP>(simd, rows, table, out, stride);
    } else {
        for (at, rows) in rows.chunks(rows.len() / GROUP * 2).enumerate() {
            abreast::<S, 2>(simd, rows, table, &mut out[2 * at * stride..], stride);
        }
    }
}

#[inline(always)]
fn abreast<S: Simd, const N: usize>(simd: S, all: &[f32], table: &[Wide], out: &mut [Wide], stride: usize) {
    let (mut rows, mut sums) = ([&all[..table.len()]; N], [[f32x16::splat(simd, 0.0); 2]; N]);
    for row in 0..N {
        rows[row] = &all[row * (all.len() / N)..][..table.len()];
    }
    for (at, [a, b, c, d]) in table.iter().enumerate() {
        let halves = [a.load(simd).combine(b.load(simd)), c.load(simd).combine(d.load(simd))];
        for row in 0..N {
            for half in 0..2 {
                sums[row][half] = halves[half].mul_add(rows[row][at], sums[row][half]);
            }
        }
    }
    for row in 0..N {
        for half in 0..2 {
            sums[row][half].store_slice(bytemuck::cast_slice_mut(&mut out[row * stride][2 * half..][..2]));
        }
    }
}
