//! Each row's sink, with what it costs and uses there, and sums over that, four rows at a time.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x4, prelude::*};

use super::Sum;
use crate::Result;
use crate::memory::zeroed;
use crate::simd::dispatch;

/// Four rows, in one sink each. Rows past the last cost and use nothing.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Places {
    pub cost: [f64; 4],
    pub used: [f64; 4],
}

impl Places {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> (f64x4<S>, f64x4<S>) {
        (f64x4::load_array_ref(simd, &self.cost), f64x4::load_array_ref(simd, &self.used))
    }
}

pub(super) struct Assignment {
    pub places: Vec<Places>,
    /// As wide as the costs, so that one mask chooses both.
    pub sinks: Vec<[u64; 4]>,
    /// By sink.
    pub prices: Vec<f64>,
    pub spent: Sum,
}

/// From one assignment to another.
pub(super) struct Change {
    pub saved: f64,
    pub used: f64,
    /// The priced cost of the rows that move, before and after, to which rounding is proportional.
    pub size: f64,
}

impl Assignment {
    pub fn blank(rows: usize, sinks: usize) -> Result<Self> {
        let (blocks, spent) = (rows.div_ceil(4), Sum::default());
        Ok(Self { places: zeroed(blocks)?, sinks: zeroed(blocks)?, prices: zeroed(sinks)?, spent })
    }

    pub fn sinks(&self, rows: usize) -> impl Iterator<Item = u16> {
        self.sinks.as_flattened()[..rows].iter().map(|&sink| sink as u16)
    }

    pub fn add_up(&mut self, already: Sum) {
        self.spent = dispatch!(simd => {
            let mut spent = Sum::of(f64x4::splat(simd, 0.0));
            for places in &self.places {
                spent = spent.plus(places.load(simd).1);
            }
            plus_lanes(already, spent)
        });
    }

    /// Rows are subtracted first, so that a vast term that both share swallows nothing.
    pub fn change_to(&self, other: &Self, price: f64) -> Change {
        dispatch!(simd => {
            let zero = f64x4::splat(simd, 0.0);
            let (mut saved, mut used, mut size) = (Sum::of(zero), Sum::of(zero), zero);
            for (from, to) in self.places.iter().zip(&other.places) {
                let (from, to) = (from.load(simd), to.load(simd));
                (saved, used) = (saved.plus(from.0 - to.0), used.plus(to.1 - from.1));
                let stays = from.0.simd_eq(to.0) & from.1.simd_eq(to.1);
                size += stays.select(zero, from.0 + to.0 + (from.1 + to.1) * price);
            }
            let (saved, used) = (plus_lanes(Sum::default(), saved), plus_lanes(Sum::default(), used));
            Change { saved: saved.value(), used: used.value(), size: across(*size) }
        })
    }
}

/// In one order on every CPU.
#[inline(always)]
fn across([a, b, c, d]: [f64; 4]) -> f64 {
    (a + b) + (c + d)
}

#[inline(always)]
fn plus_lanes<S: Simd>(start: Sum, lanes: Sum<f64x4<S>>) -> Sum {
    let sum = lanes.rounded.into_iter().fold(start, Sum::plus);
    Sum { lost: sum.lost + across(*lanes.lost), ..sum }
}
