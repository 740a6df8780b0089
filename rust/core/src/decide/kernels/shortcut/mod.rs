//! Many classes: one row at a time, through a kernel that skips most of the matrix product.

mod convex;
mod diagonal;
mod dots;
mod peaked;
mod row;

use convex::Convex;
use diagonal::Diagonal;
pub(super) use dots::Dots;
use fearless_simd::prelude::*;
use peaked::Peaked;
use row::{Row, STRIP, Verdict, admit_in_place, load_row, load_strip, record};

use super::open::Open;
use super::regrets::Regrets;
use super::screen::Screen;
use crate::decide::posteriors::{Layout, Rows};
use crate::numeric::simd::{Octet, dispatch};
use crate::{Real, Result};

/// The columns and actions from which each method beats the dense kernel.
const SMALLEST_DIAGONAL: usize = 32;
const SMALLEST_CONVEX: usize = 96;
const SMALLEST_PEAKED: usize = 160;
/// The rest of a block is not tried once misses have cost this much more than hits have saved. Loading a
/// row costs 1, and a whole search or a whole product `SEARCH`.
const PATIENCE: i32 = 32;
const SEARCH: i32 = 8;
/// Nor are whole blocks, for up to this many rows after that.
const REST: usize = 768;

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
    sums: Vec<[f32; 4]>,
    /// Rows still to pass over.
    rest: usize,
}

impl Shortcut {
    /// A method that suits every row, if the matrix has the structure for one.
    pub fn structured(regrets: &Regrets, screen: Screen) -> Result<Option<Self>> {
        let size = regrets.columns.min(regrets.actions);
        let method = if size >= SMALLEST_DIAGONAL
            && let Some(diagonal) = Diagonal::new(regrets, &screen)?
        {
            Method::Diagonal(diagonal)
        } else if size >= SMALLEST_CONVEX
            && let Some(convex) = Convex::new(regrets, &screen)?
        {
            Method::Convex(convex)
        } else {
            return Ok(None);
        };
        Ok(Some(Self { screen, method }))
    }

    pub fn peaked(regrets: &Regrets, screen: Screen, dots: &Dots) -> Result<Option<Self>> {
        if regrets.columns.min(regrets.actions) < SMALLEST_PEAKED {
            return Ok(None);
        }
        Ok(Some(Self { screen, method: Method::Peaked(Peaked::new(regrets, &screen, dots)?) }))
    }

    pub fn name(&self) -> &'static str {
        match self.method {
            Method::Diagonal(_) => "diagonal",
            Method::Convex(_) => "convex",
            Method::Peaked(_) => "peaked",
        }
    }

    pub fn decide<T: Real>(&self, from: &Rows<T>, out: &mut [u16], open: &mut Open, scratch: &mut Scratch) {
        let tried =
            if scratch.rest > 0 { 0 } else { dispatch!(simd => self.run(simd, from, out, open, scratch)) };
        let gave_up = tried < out.len() && matches!(self.method, Method::Peaked(_));
        scratch.rest =
            scratch.rest.checked_sub(out.len()).unwrap_or(if gave_up && tried > 0 { REST } else { 0 });
        open.rows.extend(tried..out.len());
    }

    #[inline(always)]
    fn run<S: Simd, T: Real>(
        &self,
        simd: S,
        from: &Rows<T>,
        out: &mut [u16],
        open: &mut Open,
        Scratch { rows, survivors, peaked, sums, .. }: &mut Scratch,
    ) -> usize {
        let (screen, octets, row_major) =
            (&self.screen, from.columns.div_ceil(8), from.layout == Layout::RowMajor);
        rows.resize(octets * if row_major { 1 } else { STRIP.min(from.rows) }, Octet::default());
        let mut misses = 0;
        for at in 0..out.len() {
            let (p, tally);
            if row_major {
                p = &mut rows[..];
                tally = load_row(simd, from, at, p);
            } else {
                if at % STRIP == 0 {
                    load_strip(simd, from, at, rows);
                }
                p = &mut rows[at % STRIP * octets..][..octets];
                tally = admit_in_place(simd, p);
            }
            survivors.clear();
            let row = Row::new(p, &tally);
            let verdict = match &self.method {
                _ if !row.is_in(screen.bounded) => Verdict::Unknown,
                Method::Diagonal(method) => method.search(simd, screen, &row, survivors),
                Method::Convex(method) => method.search(simd, screen, &row, survivors),
                Method::Peaked(method) => method.search(simd, screen, &row, survivors, (peaked, sums)),
            };
            misses += match verdict {
                Verdict::Unknown => 1,
                Verdict::Failed => SEARCH,
                _ => -SEARCH,
            };
            record(verdict, row.is_in(screen.valid), survivors, (at, out), open);
            if misses >= PATIENCE {
                return at + 1;
            }
        }
        out.len()
    }
}
