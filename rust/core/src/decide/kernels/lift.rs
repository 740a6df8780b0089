//! Costs with amounts, turned into constant costs on more columns.
//!
//! An expected cost is `sum(p[j] * constant[j]) + sum(x * p[j] * factor[j])`, so each product `x * p[j]`
//! is one more column, whose costs are the factors. Classes with the same factors share a column, of
//! `x` times their sum: a review whose price is an amount adds few. A signed amount counts as two
//! that are not negative. A condition is one more column too: twice the sum of the others where it fails,
//! at the greatest regret for its actions, which puts them behind all that are allowed. Every screen then applies
//! as it is.
//!
//! Bound: regrets are taken column by column, which adds the same to every action's sum and leaves none
//! below the rule's, so the screens' relative bounds cover the margin for ties. A new column is rounded
//! once for each class in it, and three more times. The rule rounds a cell twice for each of its terms,
//! relative to the cell's parts and not to its regret: that is the absolute noise.

use std::collections::HashMap;

use fearless_simd::{f32x8, f32x16, f64x4, i32x8, i32x16, prelude::*};

use super::columns::Columns;
use super::regrets::{Noise, Regrets};
use super::screen::{LARGEST_SUM, UNIT_ROUNDOFF};
use crate::decide::posteriors::Rows;
use crate::decide::rule::{BLOCK, Rule};
use crate::numeric::simd::{Octet, dispatch_widest, prefetch};
use crate::runtime::memory::collect;
use crate::{Amount, Result};

/// The least scale of a part, as a share of its largest cell. It limits the absolute noise.
const LEAST_SPREAD: f64 = 1.0 / (1 << 20) as f64;
/// A sum of more columns would dwarf the given ones, which the integer kernel rounds on the same scale.
const WIDEST_GROUP: usize = 64;
/// More columns than this, or than the rule has cells and terms, would be no gain.
const MOST_COLUMNS: usize = 1 << 18;

pub(super) struct Lift {
    given: usize,
    /// The first column that the screens read: the given ones drop out if every constant is 0.
    first: usize,
    parts: Vec<Part>,
    /// The number of conditions, if a row could fail them all and have no action.
    exhaustive: Option<usize>,
}

/// The positive or the negative values of an amount, or the failures of a condition.
struct Part {
    amount: usize,
    /// Takes a value to the screens' scale; negative for the negative values.
    scale: f64,
    offset: f64,
    lowest: f64,
    /// On the screens' scale.
    largest: f64,
    /// For each new column, the given ones that it sums.
    groups: Vec<Vec<usize>>,
}

/// Columns with the same factors of one amount.
struct Group {
    /// Actions and their factors, in order.
    factors: Vec<(usize, f64)>,
    columns: Vec<usize>,
}

/// The least and the greatest of some cells.
#[derive(Clone, Copy)]
struct Span(f64, f64);

impl Span {
    fn of(cells: impl Iterator<Item = f64>) -> Self {
        cells.fold(Self(f64::INFINITY, f64::NEG_INFINITY), |span, cell| {
            Self(span.0.min(cell), span.1.max(cell))
        })
    }

    fn size(self) -> f64 {
        self.1.max(-self.0)
    }

    fn unit(self) -> f64 {
        (self.1 - self.0).max(LEAST_SPREAD * self.size())
    }
}

impl Group {
    fn span(&self, actions: usize) -> Span {
        Span::of(self.factors.iter().map(|pair| pair.1).chain((self.factors.len() < actions).then_some(0.0)))
    }

    fn factor(&self, action: usize) -> f64 {
        self.factors.binary_search_by_key(&action, |pair| pair.0).map_or(0.0, |at| self.factors[at].1)
    }
}

/// For each amount, its groups. A class with no column still has one, since its cells can overflow.
fn groups(rule: &Rule) -> Result<Vec<Vec<Group>>> {
    let mut groups: Vec<Vec<Group>> = (0..rule.amounts).map(|_| Vec::new()).collect();
    let mut known = HashMap::new();
    for (terms, column) in rule.costs.terms.iter().zip(&rule.column_of) {
        let mut terms = collect(terms.iter().copied())?;
        terms.sort_by_key(|term| term.amount);
        for terms in terms.chunk_by(|a, b| a.amount == b.amount) {
            let (amount, factors) = (terms[0].amount, terms.iter().map(|term| (term.action, term.factor)));
            let key = collect(factors.clone().map(|(action, factor)| (action, factor.to_bits())))?;
            let at = known.entry((amount, key)).or_insert(usize::MAX);
            if groups[amount].get(*at).is_none_or(|group| group.columns.len() == WIDEST_GROUP) {
                *at = groups[amount].len();
                groups[amount].push(Group { factors: collect(factors)?, columns: Vec::new() });
            }
            groups[amount][*at].columns.extend(column.map(|column| column as usize));
        }
    }
    Ok(groups)
}

impl Lift {
    /// `None` if the costs are of sizes too extreme for the bound. Rows whose amounts multiply an entry by more
    /// than `gain` are not screened.
    pub fn new(rule: &Rule, gain: f64) -> Result<Option<(Self, Regrets, Noise)>> {
        let (costs, groups) = (&rule.costs, groups(rule)?);
        let (actions, given) = (costs.actions(), rule.class_of.len());
        let span = |class| Span::of((0..actions).map(|action| costs.constant(action, class)));
        let constants: Vec<Span> = rule.class_of.iter().map(|&class| span(class)).collect();
        let constant_unit = constants.iter().map(|span| span.unit()).fold(0.0, f64::max);
        let unit = if constant_unit > 0.0 { constant_unit } else { 1.0 };
        let mut size = constants.iter().map(|span| span.size()).fold(0.0, f64::max);

        // Each new column's group, what its factors are multiplied by, and the least of them after that.
        let (mut parts, mut added) = (Vec::new(), Vec::new());
        for (amount, (groups, declared)) in groups.iter().zip(&costs.declared).enumerate() {
            let scale = groups.iter().map(|group| group.span(actions).unit()).fold(0.0, f64::max) / unit;
            if !(1e-250..1e250).contains(&unit) || !(1e-250..1e250).contains(&scale) {
                return Ok(None);
            }
            for scale in [scale, -scale].into_iter().take(if declared.lowest < 0.0 { 2 } else { 1 }) {
                for group in groups {
                    let span = group.span(actions);
                    size = size.max(span.size() / scale.abs());
                    added.push((group, scale, if scale > 0.0 { span.0 } else { span.1 }));
                }
                let groups = groups.iter().map(|group| group.columns.clone()).collect();
                parts.push(Part {
                    amount,
                    scale,
                    offset: 0.0,
                    lowest: declared.lowest,
                    largest: gain,
                    groups,
                });
            }
        }
        let kept = if constant_unit > 0.0 { given } else { 0 };
        let rules_work = actions * given + costs.terms.iter().map(Vec::len).sum::<usize>();
        if added.len() > MOST_COLUMNS.min(64 * rules_work / actions) {
            return Ok(None);
        }
        let (conditions, mut condition_of) = (rule.amounts..costs.declared.len(), vec![None; actions]);
        for amount in conditions.clone() {
            let groups = vec![(0..given + added.len()).collect()];
            parts.push(Part { amount, scale: -2.0, offset: 2.0, lowest: 0.0, largest: 2.0, groups });
        }
        // One condition on every action ranks none behind another.
        if !(rule.may_forbid_all() && conditions.len() == 1) {
            rule.ruled.iter().for_each(|&(action, condition)| condition_of[action] = Some(condition));
        }
        let regrets = Regrets::new(actions, kept + added.len() + conditions.len(), |action, cells| {
            let classes = rule.class_of[..kept].iter().zip(&constants);
            cells.extend(classes.map(|(&class, span)| costs.constant(action, class) - span.0));
            cells.extend(
                added.iter().map(|&(group, scale, best)| ((group.factor(action) - best) / scale).abs()),
            );
            cells.extend(
                conditions.clone().map(|at| if condition_of[action] == Some(at) { unit } else { 0.0 }),
            );
        })?;
        let widest = added.iter().map(|added| added.0.columns.len()).max().unwrap_or(0);
        let noise = Noise {
            relative: (widest + 3) as f64 * f64::from(UNIT_ROUNDOFF),
            absolute: (costs.declared.len() + 2) as f64 * 2.0 * f64::EPSILON * size / regrets.largest,
        };
        let lift = Self {
            given,
            first: given - kept,
            parts,
            exhaustive: rule.may_forbid_all().then_some(conditions.len()),
        };
        Ok((noise.absolute < 1e-4).then_some((lift, regrets, noise)))
    }

    pub fn width(&self) -> usize {
        self.given + self.parts.iter().map(|part| part.groups.len()).sum::<usize>()
    }

    /// Fills the new columns, for the block that begins at `start`. An amount that is bad, or beyond the
    /// bound, becomes NaN there, so that no screen settles its row. So does a row whose sum is, or that has no action.
    pub fn apply<'a>(
        &self,
        columns: &'a mut Columns,
        amounts: &[Amount],
        start: usize,
        doubtful: &[usize],
    ) -> Rows<'a, f32> {
        dispatch_widest!(simd => {
            let (mut next, mut scaled) = (self.given, [Octet::default(); BLOCK / 8]);
            for part in &self.parts {
                part.load(simd, amounts[part.amount], start..start + columns.rows(), &mut scaled);
                for group in &part.groups {
                    product(simd, columns, group, &scaled, next);
                    next += 1;
                }
            }
            if let Some(conditions) = self.exhaustive {
                let (column, last) = columns.split(next - 1);
                for (octet, last) in last.iter_mut().enumerate() {
                    let mut all_fail = last.load(simd).simd_gt(0.0);
                    for other in next - conditions..next - 1 {
                        all_fail &= column(other)[octet].load(simd).simd_gt(0.0);
                    }
                    last.store(all_fail.select(f32x8::splat(simd, f32::NAN), last.load(simd)));
                }
            }
        });
        for &row in doubtful {
            let entries = (0..self.given).map(|column| columns.view(0).get(row, column));
            if entries.sum::<f64>() > LARGEST_SUM {
                columns.column(self.width() - 1)[row / 8].0[row % 8] = f32::NAN;
            }
        }
        columns.view(self.first)
    }
}

impl Part {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, amount: Amount, rows: std::ops::Range<usize>, out: &mut [Octet]) {
        match amount {
            Amount::All(value) => {
                let mut same = Octet::default();
                same.store(self.scaled(simd, &[value; 8]));
                out[..rows.len().div_ceil(8)].fill(same);
            }
            Amount::Each(values) => {
                let (whole, rest) = values[rows].as_chunks::<8>();
                for (out, values) in out.iter_mut().zip(whole) {
                    prefetch(values, BLOCK, 8);
                    out.store(self.scaled(simd, values));
                }
                if !rest.is_empty() {
                    let mut padded = [0.0; 8];
                    padded[..rest.len()].copy_from_slice(rest);
                    out[whole.len()].store(self.scaled(simd, &padded));
                }
            }
        }
    }

    #[inline(always)]
    fn scaled<S: Simd>(&self, simd: S, values: &[f64; 8]) -> f32x8<S> {
        let mut halves = [f64x4::from_slice(simd, &values[..4]), f64x4::from_slice(simd, &values[4..])];
        for half in &mut halves {
            let scaled = *half * self.scale + self.offset;
            let fits = half.simd_ge(self.lowest) & scaled.simd_le(self.largest);
            *half = fits.select(scaled.max(0.0), f64x4::splat(simd, f64::NAN));
        }
        simd.narrow_f64x4(halves[0], halves[1])
    }
}

/// Writes to column `to` the sum of the columns in `group`, times `scaled`.
#[inline(always)]
fn product<S: Simd>(simd: S, columns: &mut Columns, group: &[usize], scaled: &[Octet], to: usize) {
    let (column, out) = columns.split(to);
    if let [only] = *group {
        for ((out, p), scaled) in out.iter_mut().zip(column(only)).zip(scaled) {
            out.store(not_negative(simd, p) * scaled.load(simd));
        }
        return;
    }
    // Four octets at a time, since each sum waits on its own last term. Columns have room for that.
    for first in (0..out.len()).step_by(4) {
        let mut sums = [f32x16::splat(simd, 0.0); 2];
        for &member in group {
            let values: &[[f32; 16]] = bytemuck::cast_slice(&column(member)[first..first + 4]);
            for (sum, p) in sums.iter_mut().zip(values) {
                *sum += f32x16::load_array_ref(simd, p).bitcast::<i32x16<S>>().max(0).bitcast::<f32x16<S>>();
            }
        }
        let ((a, b), (c, d)) = (sums[0].split(), sums[1].split());
        for ((out, sum), scaled) in out[first..].iter_mut().zip([a, b, c, d]).zip(&scaled[first..]) {
            out.store(sum * scaled.load(simd));
        }
    }
}

#[inline(always)]
fn not_negative<S: Simd>(simd: S, p: &Octet) -> f32x8<S> {
    p.load(simd).bitcast::<i32x8<S>>().max(0).bitcast()
}
