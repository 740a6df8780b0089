//! Many classes: one row at a time, through a kernel that skips most of the matrix product.

mod convex;
mod diagonal;
mod dots;
mod peaked;
mod row;
mod smooth;

use convex::Convex;
use diagonal::Diagonal;
pub(super) use dots::Dots;
use fearless_simd::prelude::*;
use peaked::Peaked;
use row::{Row, STRIP, Verdict, admit_in_place, load_row, load_strip, record};
use smooth::{GROUP, Smooth};

use super::open::Open;
use super::regrets::Regrets;
use super::screen::{Screen, Tally};
use crate::decide::posteriors::{Layout, Rows};
use crate::numeric::simd::{Octet, dispatch};
use crate::{Real, Result};

/// The columns and actions from which each method beats the dense kernel.
const SMALLEST_DIAGONAL: usize = 33;
const SMALLEST_CONVEX: usize = 96;
const SMALLEST_PEAKED: usize = 160;
const SMALLEST_SMOOTH: usize = 256;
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
    Smooth(Smooth),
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
    smooth: smooth::Scratch,
    sums: Vec<[f32; 4]>,
    /// Rows still to pass over.
    rest: usize,
}

impl Shortcut {
    pub fn diagonal(regrets: &Regrets, screen: Screen) -> Result<Option<Self>> {
        let is_large = regrets.columns.min(regrets.actions) >= SMALLEST_DIAGONAL;
        let method = if is_large { Diagonal::new(regrets, &screen)? } else { None };
        Ok(method.map(|method| Self { screen, method: Method::Diagonal(method) }))
    }

    pub fn convex(regrets: &Regrets, screen: Screen) -> Result<Option<Self>> {
        let is_large = regrets.columns.min(regrets.actions) >= SMALLEST_CONVEX;
        let method = if is_large { Convex::new(regrets, &screen)? } else { None };
        Ok(method.map(|method| Self { screen, method: Method::Convex(method) }))
    }

    /// A method that may leave rows to the products.
    pub fn pruning(regrets: &Regrets, screen: Screen, dots: &Dots) -> Result<Option<Self>> {
        let size = regrets.columns.min(regrets.actions);
        let method = if size >= SMALLEST_SMOOTH
            && let Some(smooth) = Smooth::new(regrets, &screen, dots)?
        {
            Method::Smooth(smooth)
        } else if size >= SMALLEST_PEAKED {
            Method::Peaked(Peaked::new(regrets, &screen, dots)?)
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
            Method::Smooth(_) => "smooth",
        }
    }

    pub fn decide<T: Real>(&self, from: &Rows<T>, out: &mut [u16], open: &mut Open, scratch: &mut Scratch) {
        let tried =
            if scratch.rest > 0 { 0 } else { dispatch!(simd => self.run(simd, from, out, open, scratch)) };
        let gave_up = tried < out.len() && matches!(self.method, Method::Peaked(_) | Method::Smooth(_));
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
        Scratch { rows, survivors, peaked, smooth, sums, .. }: &mut Scratch,
    ) -> usize {
        let (screen, octets, row_major) =
            (&self.screen, from.columns.div_ceil(8), from.layout == Layout::RowMajor);
        let group = if matches!(self.method, Method::Smooth(_)) { GROUP } else { 1 };
        let strip = if row_major { group } else { STRIP.min(from.rows).next_multiple_of(group) };
        rows.resize(octets * strip, Octet::default());
        let (mut misses, mut tallies, mut place) = (0, [Tally::new(simd); GROUP], 0);
        for at in 0..out.len() {
            if place == 0 && !row_major {
                load_strip(simd, from, at, rows);
            }
            let member = place & (group - 1);
            if member == 0 {
                let own = &mut rows[place * octets..][..group * octets];
                for (i, tally) in tallies[..group.min(out.len() - at)].iter_mut().enumerate() {
                    let p = &mut own[i * octets..][..octets];
                    *tally =
                        if row_major { load_row(simd, from, at + i, p) } else { admit_in_place(simd, p) };
                }
                if let Method::Smooth(method) = &self.method {
                    method.estimate(own, smooth);
                }
            }
            survivors.clear();
            let row = Row::new(&rows[place * octets..][..octets], &tallies[member]);
            place = if place + 1 < strip { place + 1 } else { 0 };
            let verdict = match &self.method {
                _ if !row.is_in(screen.bounded) => Verdict::Unknown,
                Method::Diagonal(method) => method.search(simd, screen, &row, survivors),
                Method::Convex(method) => method.search(simd, screen, &row, survivors),
                Method::Peaked(method) => method.search(simd, screen, &row, survivors, (peaked, sums)),
                Method::Smooth(method) => {
                    method.search(simd, screen, (&row, member), survivors, (smooth, sums))
                }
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
