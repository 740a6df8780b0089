//! Each row's sink, with what it costs and uses there, and sums over that, four rows at a time.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x4, prelude::*};

use super::Sum;
use crate::Result;
use crate::numeric::simd::dispatch;
use crate::runtime::memory::{collect, zeroed};

/// So many blocks' savings are added plainly, which loses at most a few parts in 1e15.
const RUN: usize = 32;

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

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Chosen {
    pub places: Places,
    /// As wide as the costs, so that one mask chooses both.
    pub sinks: [u64; 4],
}

pub(super) struct Assignment {
    pub blocks: Vec<Chosen>,
    /// Of the limited sinks.
    pub prices: Vec<f64>,
    pub spent: Sum,
    /// The budget's price, at which this is cheapest.
    pub price: f64,
}

impl Assignment {
    pub fn blank(rows: usize, limited: usize) -> Result<Self> {
        Ok(Self {
            blocks: zeroed(rows.div_ceil(4))?,
            prices: zeroed(limited)?,
            spent: Sum::default(),
            price: 0.0,
        })
    }

    pub fn sinks(&self, rows: usize) -> Result<Vec<u16>> {
        let mut sinks =
            collect(self.blocks.iter().map(|block| block.sinks.map(|sink| sink as u16)))?.into_flattened();
        sinks.truncate(rows);
        Ok(sinks)
    }

    #[inline(always)]
    pub fn add_up<S: Simd>(&mut self, simd: S, already: Sum) {
        let mut lanes = Sum::of(f64x4::splat(simd, 0.0));
        for block in &self.blocks {
            lanes = lanes.plus(block.places.load(simd).1);
        }
        let sum = lanes.rounded.into_iter().fold(already, Sum::plus);
        self.spent = Sum { lost: sum.lost + across(*lanes.lost), ..sum };
    }

    /// What `other` saves. Rows are subtracted first, so that a vast cost that both share swallows nothing.
    pub fn saving(&self, other: &Self) -> f64 {
        dispatch!(simd => {
            let mut saved = Sum::default();
            for (from, to) in self.blocks.chunks(RUN).zip(other.blocks.chunks(RUN)) {
                let mut lanes = f64x4::splat(simd, 0.0);
                for (from, to) in from.iter().zip(to) {
                    lanes += from.places.load(simd).0 - to.places.load(simd).0;
                }
                saved = saved.plus(across(*lanes));
            }
            saved.value()
        })
    }
}

/// In one order on every CPU.
#[inline(always)]
fn across([a, b, c, d]: [f64; 4]) -> f64 {
    (a + b) + (c + d)
}
