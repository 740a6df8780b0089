//! Confident rows: most actions are ruled out by a row's few large probabilities.
//!
//! No regret is negative, so the sum over some of the classes is a lower bound on `E`. The actions
//! cheapest on the likeliest class are summed in full first, until that class alone rules out the
//! rest. If it will not, ever smaller probabilities join the bound until few actions are left.
//!
//! Bound: a partial sum has no more rounding than a full one, so an action whose partial sum is
//! beyond [`Screen::reach`] of some full sum cannot be tied.

use fearless_simd::{f32x8, prelude::*, u32x8};

use super::rule::Rule;
use super::screen::Screen;
use super::shortcut::{Row, Verdict, dot, padded};
use crate::simd::{Octet, for_each_bit, transpose_halves};

const SHORTLIST_QUADS: usize = 5;
/// A row whose top probability is under this share of its sum is left to the dense kernel.
const CONFIDENT: f32 = 0.2;
/// The least probability in the bound at each stage, as a share of the row's sum.
const STAGES: [f32; 4] = [1. / 50., 1. / 250., 1. / 1000., 1. / 4000.];

/// Four actions, and the least regret of all that come after them.
#[derive(Clone, Copy)]
struct Quad {
    actions: [u16; 4],
    next_regret: f32,
}

pub(super) struct Peaked {
    actions: usize,
    by_action: Vec<Octet>,
    by_column: Vec<Octet>,
    /// For each column, the actions cheapest on it.
    shortlists: Vec<[Quad; SHORTLIST_QUADS]>,
}

#[derive(Default)]
pub(super) struct Scratch {
    bounds: Vec<Octet>,
    summed: Vec<(u16, f32)>,
}

impl Peaked {
    pub fn new(rule: &Rule, screen: &Screen) -> Self {
        let (actions, columns) = (rule.costs.actions(), rule.class_of.len());
        let by_action =
            padded(actions, columns, 0.0, |action, column| screen.scaled(rule.regret(action, column)));
        let octets = columns.div_ceil(8);
        let by_column = padded(columns, actions, f32::INFINITY, |column, action| {
            by_action[action * octets + column / 8].0[column % 8]
        });
        let shortlist = |regrets: &[Octet]| {
            let mut ranked: Vec<_> =
                (0..actions).map(|a| (regrets[a / 8].0[a % 8].to_bits(), a as u16)).collect();
            ranked.select_nth_unstable(4 * SHORTLIST_QUADS).0.sort_unstable();
            std::array::from_fn(|quad| Quad {
                actions: std::array::from_fn(|i| ranked[4 * quad + i].1),
                next_regret: f32::from_bits(ranked[4 * quad + 4].0),
            })
        };
        let shortlists = by_column.chunks(actions.div_ceil(8)).map(shortlist).collect();
        Self { actions, by_action, by_column, shortlists }
    }

    #[inline(always)]
    pub fn search<S: Simd>(
        &self,
        simd: S,
        screen: &Screen,
        row: &Row,
        survivors: &mut Vec<u16>,
        scratch: &mut Scratch,
    ) -> Verdict {
        let (top, column) = likeliest(simd, screen, row.p);
        if top < CONFIDENT * row.sum {
            return Verdict::Unknown;
        }
        let shortlist = &self.shortlists[column];
        let (mut sums, mut best) = ([[f32::INFINITY; 4]; SHORTLIST_QUADS], f32::INFINITY);
        for (index, quad) in shortlist.iter().enumerate() {
            let four = self.four_sums(simd, row.p, quad.actions);
            (sums[index], best) = (*four, best.min(four.reduce_min()));
            let reach = screen.reach(best, row.sum);
            if top * quad.next_regret > reach {
                let mut within = 0;
                for (index, sums) in sums.iter().enumerate() {
                    within |= fearless_simd::f32x4::load_array_ref(simd, sums).simd_le(reach).to_bitmask()
                        << (4 * index);
                }
                for_each_bit!(rank in within => survivors.push(shortlist[rank / 4].actions[rank % 4]));
                return verdict(survivors);
            }
            if top * shortlist[SHORTLIST_QUADS - 1].next_regret <= reach {
                break;
            }
        }
        self.search_by_bounds(simd, screen, row, best, survivors, scratch)
    }

    #[inline(always)]
    fn search_by_bounds<S: Simd>(
        &self,
        simd: S,
        screen: &Screen,
        row: &Row,
        mut best: f32,
        survivors: &mut Vec<u16>,
        Scratch { bounds, summed }: &mut Scratch,
    ) -> Verdict {
        bounds.clear();
        bounds.resize(self.actions.div_ceil(8), Octet::default());
        let (mut ceiling, mut added) = (f32::INFINITY, 0);
        for share in STAGES {
            let floor = share * row.sum;
            added += self.add_columns(simd, row.p, floor, ceiling, bounds);
            ceiling = floor;
            let promising = least_bound(simd, screen, bounds);
            best = best.min(dot(simd, row.p, self.regrets(promising.min(self.actions - 1), row.p.len())));
            let reach = screen.reach(best, row.sum);
            survivors.clear();
            for (octet, bounds) in bounds.iter().enumerate() {
                for_each_bit!(lane in bounds.load(simd).simd_le(reach).to_bitmask() => survivors.push((8 * octet + lane) as u16));
            }
            // A full sum costs as much as a column, and the next stage about triples the columns.
            if survivors.len() <= 4 + 3 * added {
                break;
            }
        }
        survivors.retain(|&action| usize::from(action) < self.actions);
        if survivors.len() > self.actions / 3 {
            return Verdict::Unknown;
        }
        summed.clear();
        for action in survivors.drain(..) {
            let index = usize::from(action);
            if bounds[index / 8].0[index % 8] <= screen.reach(best, row.sum) {
                let sum = dot(simd, row.p, self.regrets(index, row.p.len()));
                best = best.min(sum);
                summed.push((action, sum));
            }
        }
        let reach = screen.reach(best, row.sum);
        survivors.extend(summed.iter().filter(|(_, sum)| *sum <= reach).map(|(action, _)| action));
        verdict(survivors)
    }

    /// Adds the columns with `floor <= p < ceiling` to the bounds, and counts them.
    #[inline(always)]
    fn add_columns<S: Simd>(
        &self,
        simd: S,
        p: &[Octet],
        floor: f32,
        ceiling: f32,
        bounds: &mut [Octet],
    ) -> usize {
        let mut added = 0;
        for (octet, p) in p.iter().enumerate() {
            let values = p.load(simd);
            for_each_bit!(lane in (values.simd_ge(floor) & values.simd_lt(ceiling)).to_bitmask() => {
                let regrets = &self.by_column[(8 * octet + lane) * bounds.len()..][..bounds.len()];
                for (bound, regret) in bounds.iter_mut().zip(regrets) {
                    bound.store(regret.load(simd).mul_add(p.0[lane], bound.load(simd)));
                }
                added += 1;
            });
        }
        added
    }

    #[inline(always)]
    fn regrets(&self, action: usize, octets: usize) -> &[Octet] {
        &self.by_action[action * octets..][..octets]
    }

    #[inline(always)]
    fn four_sums<S: Simd>(&self, simd: S, p: &[Octet], actions: [u16; 4]) -> fearless_simd::f32x4<S> {
        let (mut regrets, mut sums) = ([p; 4], [f32x8::splat(simd, 0.0); 4]);
        for i in 0..4 {
            regrets[i] = self.regrets(actions[i].into(), p.len());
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

#[inline(always)]
fn verdict(survivors: &[u16]) -> Verdict {
    if let [only] = survivors { Verdict::Decided(*only) } else { Verdict::Survivors }
}

/// The top probability, rounded down, and its column.
#[inline(always)]
fn likeliest<S: Simd>(simd: S, screen: &Screen, p: &[Octet]) -> (f32, usize) {
    let (mut top, mut numbers) = (u32x8::splat(simd, 0), u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
    for p in p {
        top = top.max(p.load(simd).to_bits() & !screen.number_bits | numbers);
        numbers += 8;
    }
    let key = top.reduce_max();
    (f32::from_bits(key & !screen.number_bits), (key & screen.number_bits) as usize)
}

#[inline(always)]
fn least_bound<S: Simd>(simd: S, screen: &Screen, bounds: &[Octet]) -> usize {
    let (mut least, mut numbers) =
        (u32x8::splat(simd, u32::MAX), u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
    for bound in bounds {
        least = least.min(bound.load(simd).to_bits() & !screen.number_bits | numbers);
        numbers += 8;
    }
    (least.reduce_min() & screen.number_bits) as usize
}
