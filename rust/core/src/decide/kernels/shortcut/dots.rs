//! Full `f32` sums for a few actions of one row. The bound is that of [`Screen`], but tighter: a sum has no
//! action's number in it, and its terms pass through eight lanes, and so through an eighth of the roundings.

use std::sync::Arc;

use fearless_simd::{f32x4, f32x8, prelude::*};

use super::Scratch;
use super::row::{Row, Verdict, load_any, padded, record};
use crate::decide::kernels::open::{Contests, Open};
use crate::decide::kernels::regrets::Regrets;
use crate::decide::kernels::screen::{Screen, UNIT_ROUNDOFF};
use crate::decide::posteriors::Rows;
use crate::numeric::simd::{Octet, dispatch, transpose_halves};
use crate::{Real, Result};

#[derive(Clone)]
pub(in crate::decide::kernels) struct Dots {
    screen: Screen,
    by_action: Arc<Vec<Octet>>,
    every_action: Vec<u16>,
}

impl Dots {
    pub fn new(regrets: &Regrets, screen: Screen) -> Result<Self> {
        let regret = |action, column| screen.scaled(regrets.get(action, column));
        let by_action = Arc::new(padded(regrets.actions, regrets.columns, 0.0, regret)?);
        let rounding = (regrets.columns / 8 + 10) as f32 * UNIT_ROUNDOFF * 1.02;
        let screen = Screen { relative: 1.0 + 2.05 * (rounding + screen.noise), ..screen };
        Ok(Self { screen, by_action, every_action: (0..regrets.actions as u16).collect() })
    }

    pub fn every_action(&self) -> &[u16] {
        &self.every_action
    }

    /// Screens each of the `rough` contests again.
    pub fn narrow_down<T: Real>(
        &self,
        from: &Rows<T>,
        rough: &Contests,
        out: &mut [u16],
        open: &mut Open,
        Scratch { rows, survivors, sums, .. }: &mut Scratch,
    ) {
        dispatch!(simd => for (at, actions) in rough.iter() {
            rows.resize(from.columns.div_ceil(8), Octet::default());
            let tally = load_any(simd, from, at, rows);
            let (row, mut verdict) = (Row::new(rows, &tally), Verdict::Unknown);
            if row.is_in(self.screen.bounded) {
                survivors.clear();
                survivors.extend_from_slice(actions);
                self.keep_cheapest(simd, &row, survivors, sums);
                verdict = Verdict::among(survivors);
            }
            record(verdict, row.is_in(self.screen.valid), survivors, (at, out), open);
        });
        open.rows.sort_unstable();
    }

    /// Drops the survivors whose full sums are out of reach.
    #[inline(always)]
    pub(super) fn keep_cheapest<S: Simd>(
        &self,
        simd: S,
        row: &Row,
        survivors: &mut Vec<u16>,
        sums: &mut Vec<[f32; 4]>,
    ) {
        let mut least = f32x4::splat(simd, f32::INFINITY);
        sums.clear();
        for actions in survivors.chunks(4) {
            let four = self.four_sums(simd, row.p, actions);
            least = least.min(four);
            sums.push(*four);
        }
        let (reach, mut kept) = (self.screen.reach(least.reduce_min(), row.sum), 0);
        for (at, &sum) in (0..survivors.len()).zip(sums.as_flattened()) {
            survivors[kept] = survivors[at];
            kept += usize::from(sum <= reach);
        }
        survivors.truncate(kept);
    }

    #[inline(always)]
    pub(super) fn regrets(&self, action: usize, octets: usize) -> &[Octet] {
        &self.by_action[action * octets..][..octets]
    }

    /// The full sums of up to four actions; if there are fewer, the last is repeated.
    #[inline(always)]
    fn four_sums<S: Simd>(&self, simd: S, p: &[Octet], actions: &[u16]) -> f32x4<S> {
        let (mut regrets, mut sums) = ([p; 4], [f32x8::splat(simd, 0.0); 4]);
        for i in 0..4 {
            regrets[i] = self.regrets(actions[i.min(actions.len() - 1)].into(), p.len());
        }
        for octet in 0..p.len() {
            for i in 0..4 {
                sums[i] = p[octet].load(simd).mul_add(regrets[i][octet].load(simd), sums[i]);
            }
        }
        let [a, b, c, d] = transpose_halves(simd, sums);
        let (low, high) = ((a + b) + (c + d)).split();
        low + high
    }
}
