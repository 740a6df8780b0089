//! Many classes: one row at a time, through a kernel that skips most of the matrix product.

mod convex;
mod diagonal;
mod peaked;
mod row;

use convex::Convex;
use diagonal::Diagonal;
use fearless_simd::prelude::*;
use peaked::Peaked;
use row::{Row, STRIP, Verdict, admit_in_place, load_row, load_strip};

use super::screen::Screen;
use crate::decide::rule::{Batch, Rule};
use crate::posteriors::Layout;
use crate::simd::{Octet, dispatch};
use crate::{Real, Result};

/// The columns and actions from which each method beats the dense kernel.
const SMALLEST_DIAGONAL: usize = 32;
const SMALLEST_CONVEX: usize = 96;
const SMALLEST_PEAKED: usize = 80;
/// After this many rows in succession that have no shortcut, the rest of a block is not tried.
const PATIENCE: usize = 12;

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
    pub fn new(rule: &Rule, screen: Screen) -> Result<Option<Self>> {
        let size = rule.class_of.len().min(rule.costs.actions());
        let method = if size >= SMALLEST_DIAGONAL
            && let Some(diagonal) = Diagonal::new(rule, &screen)?
        {
            Method::Diagonal(diagonal)
        } else if size >= SMALLEST_CONVEX
            && let Some(convex) = Convex::new(rule, &screen)?
        {
            Method::Convex(convex)
        } else if size >= SMALLEST_PEAKED {
            Method::Peaked(Peaked::new(rule, &screen)?)
        } else {
            return Ok(None);
        };
        Ok(Some(Self { screen, method }))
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
