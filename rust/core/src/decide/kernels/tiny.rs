//! The smallest matrices, with their sizes fixed at compile time and the fewest operations for a row.
//!
//! Each action is estimated by what it costs over the first. An amount `x` adds the columns `x * p`, with
//! their own differences. Rows are checked a block at a time, and a block with anything unusual, even a
//! negative zero, is left to the other kernels. So is one in which many rows are close. An action whose
//! condition fails gets an estimate beyond all others.
//!
//! Bound: the differences are scaled to at most 1 for the constants and for each amount, so an estimate's
//! parts come to at most `size = sum * (1 + |x| + ...)`. With `c` columns in all, each part passes through
//! at most `c + 4` roundings, and an action's number moves the estimate by at most `16 u`. Either of two
//! estimates may be off by that. The rule's own rounding and its margin for ties are under `u * size`.

use fearless_simd::{f32x8, f64x8, mask32x8, prelude::*, u32x8};

use super::columns::Columns;
use super::gates::{Bits, Gates};
use super::load::load;
use super::odds::boundary;
use super::regrets::Noise;
use super::screen::{LARGEST_SUM, UNIT_ROUNDOFF, Validity};
use super::sigmoid::Sigmoid;
use crate::decide::posteriors::{Layout, Rows, Wide, sum_slack, with_rows};
use crate::decide::rule::{BLOCK, Rule};
use crate::numeric::simd::{dispatch_vectors, for_each_bit, prefetch};
use crate::{Amount, Real};

/// The given columns, the amounts and the most actions of each version. Actions to spare are padding.
macro_rules! shapes {
    ($each:ident) => {
        $each! {
            (2, 0, 2) (2, 0, 3) (2, 0, 4) (3, 0, 3) (3, 0, 4) (4, 0, 4) (4, 0, 5) (5, 0, 5)
            (2, 1, 3) (2, 1, 4) (2, 2, 2) (2, 2, 4)
        }
    };
}

const MOST_ACTIONS: usize = 5;
const MOST_COLUMNS: usize = 5;
const MOST_AMOUNTS: usize = 2;
const AHEAD_BYTES: usize = 4096;
const FORBIDDEN: f32 = 1e30;
const NUMBER_BITS: u32 = 7;
/// The most that cells may exceed their differences. The rule's rounding is relative to them.
const MOST_OFFSET: f64 = 1e6;

/// Each action's bits, and the columns that they came from.
type Allowed<'a> = ([Bits; MOST_ACTIONS], [&'a [f64]; 2]);
type Octets<'a> = &'a [[f64; 8]];
/// By action after the first, and by column.
type Differences = [[f32; MOST_COLUMNS]; MOST_ACTIONS - 1];

pub(super) struct Tiny {
    shape: (usize, usize, usize),
    /// For the constants, and then for each amount.
    differences: [Differences; MOST_AMOUNTS + 1],
    scales: [f64; MOST_AMOUNTS],
    /// The bits of an amount's size. They include the sign if that would make it invalid.
    size_bits: [u32; MOST_AMOUNTS],
    /// The error for each unit of the scaled amounts, and that of the constants.
    error: f32,
    least_error: f32,
    validity: Validity,
    sigmoid: Option<Sigmoid>,
    actions: usize,
    gates: Option<Gates>,
    /// If no formula need be worked out: the gates on the given amounts, and the cells' amounts among those.
    as_given: Option<(Gates, Vec<usize>)>,
}

impl Tiny {
    pub fn new(rule: &Rule) -> Option<Self> {
        macro_rules! list {
            ($($shape:tt)*) => { [$($shape),*] };
        }
        let (costs, columns, amounts) = (&rule.costs, rule.class_of.len(), rule.amounts);
        let fits = |shape: &(usize, usize, usize)| {
            (shape.0, shape.1) == (columns, amounts) && shape.2 >= costs.actions()
        };
        let shape = shapes!(list).into_iter().find(fits)?;
        // A calibration only moves the one boundary, if that is all there is. Rows that this kernel settles are
        // `1e-6` from it in the log-odds.
        let is_fixed = costs.is_constant()
            && rule.softmax.as_ref().is_some_and(|one| !one.logits && one.temperature < 100.0);
        let moved = is_fixed.then(|| boundary(rule, &[], 0)).flatten().filter(|found| found.0.abs() < 40.0);
        // Its rows sum to between a half and 1.
        let sigmoid = Sigmoid::new(rule).filter(|_| moved.is_none());
        let (tolerance, noise) =
            sigmoid.as_ref().map_or((rule.tolerance, Noise::default()), |one| (0.6, one.noise));
        (rule.softmax.is_some() == (sigmoid.is_some() || moved.is_some())
            && tolerance <= 1.0
            && columns == costs.classes())
        .then_some(())?;
        let is_signed = |at: usize| costs.declared.get(at).is_some_and(|amount| amount.lowest < 0.0);

        let cell = |part: usize, action: usize, column: usize| {
            if let Some((log_odds, above)) = moved {
                return if action == above as usize {
                    [log_odds.exp(), 0.0][column]
                } else {
                    [0.0, 1.0][column]
                };
            }
            let terms = costs.terms[rule.class_of[column]].iter();
            let factor =
                terms.filter(|term| (term.action, term.amount + 1) == (action, part)).map(|term| term.factor);
            if part == 0 { costs.constant(action, rule.class_of[column]) } else { factor.sum() }
        };
        let (mut differences, mut units) =
            ([[[0.0; MOST_COLUMNS]; MOST_ACTIONS - 1]; MOST_AMOUNTS + 1], [0f64; MOST_AMOUNTS + 1]);
        for part in 0..=amounts {
            let cells =
                || (0..costs.actions()).flat_map(|action| (0..columns).map(move |column| (action, column)));
            let over_first = |action, column| cell(part, action, column) - cell(part, 0, column);
            for (action, column) in cells() {
                let offset = if amounts > 0 { cell(part, action, column).abs() / MOST_OFFSET } else { 0.0 };
                units[part] = units[part].max(over_first(action, column).abs()).max(offset);
            }
            (units[part] == 0.0 || (1e-100..1e100).contains(&units[part])).then_some(())?;
            for (action, column) in cells().filter(|cell| cell.0 > 0 && units[part] > 0.0) {
                differences[part][action - 1][column] = (over_first(action, column) / units[part]) as f32;
            }
        }
        // Padding costs more than the first action, by as much as any could. A signed amount could lower it.
        for part in (0..=MOST_AMOUNTS).filter(|&part| part == 0 || !is_signed(part - 1)) {
            differences[part][costs.actions() - 1..].fill([1.0; MOST_COLUMNS]);
        }
        let unit = if units[0] > 0.0 { units[0] } else { 1.0 };
        let roundings = (columns * (1 + amounts) + 4 + 16 + 1) as f32;
        let off = roundings * UNIT_ROUNDOFF + (noise.relative + noise.absolute) as f32;
        let error = 2.02 * off * (1.0 + sum_slack(tolerance) as f32);
        let (is_ruled, place) =
            (!rule.ruled.is_empty(), |own| costs.amounts().position(|given| given == own));
        Some(Self {
            actions: costs.actions(),
            gates: is_ruled.then(|| Gates::worked_out(rule)),
            as_given: Gates::as_given(rule)
                .filter(|_| is_ruled)
                .zip(costs.variables().take(amounts).map(place).collect()),
            shape,
            differences,
            scales: [units[1] / unit, units[2] / unit],
            size_bits: std::array::from_fn(|at| u32::MAX >> u32::from(is_signed(at))),
            error,
            least_error: if units[0] > 0.0 { error } else { 1e-25 },
            validity: Validity::new(columns, tolerance, 0.0),
            sigmoid,
        })
    }

    /// The rows as this kernel takes them: after their softmax, if they have one.
    pub fn believed<'a>(&self, block: Wide<'a>, columns: &'a mut Columns) -> Wide<'a> {
        let Some(sigmoid) = &self.sigmoid else { return block };
        with_rows!(block, rows => columns.load(&rows, 2));
        sigmoid.apply(columns);
        Wide::Single(columns.view(0))
    }

    pub fn reads_given(&self) -> bool {
        self.as_given.is_some()
    }

    /// As `decide`, on the amounts that the call passed.
    pub fn decide_given<T: Real>(
        &self,
        from: Rows<T>,
        (given, start): (&[Amount], usize),
        out: &mut [u64],
        open: &mut Vec<usize>,
    ) -> bool {
        let Some((gates, places)) = &self.as_given else { return false };
        let own = [0, 1].map(|at| places.get(at).map_or(Amount::All(0.0), |&at| given[at]));
        self.allowed(gates, given, (start, out.len()))
            .is_some_and(|bits| self.screen(from, (&own, start, Some(&bits)), out, open))
    }

    /// Whether a block, which begins at `start` among the amounts, is screened, with the rows that are not settled in `open`.
    pub fn decide<T: Real>(
        &self,
        from: Rows<T>,
        (amounts, start): (&[Amount], usize),
        out: &mut [u64],
        open: &mut Vec<usize>,
    ) -> bool {
        let Some(gates) = &self.gates else { return self.screen(from, (amounts, start, None), out, open) };
        self.allowed(gates, amounts, (start, out.len()))
            .is_some_and(|bits| self.screen(from, (amounts, start, Some(&bits)), out, open))
    }

    /// `None` if some row has a bad amount, or no action. Padding is never allowed.
    fn allowed<'a>(
        &self,
        gates: &Gates,
        amounts: &[Amount<'a>],
        (start, rows): (usize, usize),
    ) -> Option<Allowed<'a>> {
        let mut bits: [Bits; MOST_ACTIONS] =
            std::array::from_fn(|action| [if action < self.actions { 0xFF } else { 0 }; _]);
        gates.close(amounts, (start, rows / 8), &mut bits).then_some(())?;
        let any = |octet: usize| bits.iter().fold(0, |any, own| any | own[octet]);
        ((0..BLOCK / 8).fold(0xFF, |all, octet| all & any(octet)) == 0xFF)
            .then(|| (bits, gates.columns(amounts, start)))
    }

    fn screen<T: Real>(
        &self,
        from: Rows<T>,
        (given, start, allowed): (&[Amount], usize, Option<&Allowed>),
        out: &mut [u64],
        open: &mut Vec<usize>,
    ) -> bool {
        let mut same = [[[0.0; 8]]; MOST_AMOUNTS];
        // Each amount's values by octet, and a mask for the octet's number.
        let mut amounts: [(Octets, usize); MOST_AMOUNTS] = [(&[], 0); MOST_AMOUNTS];
        for ((slot, amount), same) in amounts.iter_mut().zip(given).zip(&mut same) {
            *slot = match *amount {
                Amount::Each(values) => (values[start..].as_chunks().0, usize::MAX),
                Amount::All(value) => {
                    *same = [[value; 8]];
                    (same, 0)
                }
            };
        }
        // The layout is named again, so that each copy of the loop knows it.
        macro_rules! run {
            ($k:literal, $a:literal, $m:literal, $layout:expr) => {
                // With amounts, AVX2 has too few registers.
                match allowed {
                    None => dispatch_vectors!(widest if $a > 0, simd => {
                        let from = Rows { layout: $layout, ..from };
                        self.run::<_, T, $k, $a, $m>(simd, from, (amounts, None), out, open)
                    }),
                    Some(bits) => dispatch_vectors!(widest if true, simd => {
                        let from = Rows { layout: $layout, ..from };
                        self.run::<_, T, $k, $a, $m>(simd, from, (amounts, Some(bits)), out, open)
                    }),
                }
            };
        }
        macro_rules! by_shape {
            ($(($k:literal, $a:literal, $m:literal))*) => {
                match (self.shape, from.layout) {
                    $((($k, $a, $m), Layout::RowMajor) => run!($k, $a, $m, Layout::RowMajor),
                    (($k, $a, $m), Layout::ColumnMajor) => run!($k, $a, $m, Layout::ColumnMajor),
                    (($k, $a, $m), Layout::Single(given)) if const { $k == 2 } => run!($k, $a, $m, Layout::Single(given)),)*
                    _ => None,
                }
            };
        }
        match shapes!(by_shape).filter(|_| 4 * open.len() <= out.len()) {
            Some(done) => open.extend(done..out.len()),
            None => {
                open.clear();
                return false;
            }
        }
        true
    }

    /// The number of rows tried, if they are all valid.
    #[inline(always)]
    fn run<S: Simd, T: Real, const K: usize, const AMOUNTS: usize, const ACTIONS: usize>(
        &self,
        simd: S,
        from: Rows<T>,
        (amounts, allowed): ([(Octets, usize); MOST_AMOUNTS], Option<&Allowed>),
        out: &mut [u64],
        open: &mut Vec<usize>,
    ) -> Option<usize> {
        let (zero, one) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
        // As unsigned bits, NaN and negative numbers are above every valid sum and amount.
        let (mut signs, mut largest_amount) = (zero.to_bits(), zero.to_bits());
        let (mut least_sum, mut greatest_sum) = (one.to_bits(), one.to_bits());
        let Self { differences, scales, size_bits, error: unit_error, least_error, .. } = *self;
        let (mut close, mut done) = ([0u8; BLOCK / 8], 0);
        for (out, close) in out.as_chunks_mut::<8>().0.iter_mut().zip(&mut close) {
            let mut p = [zero; K];
            if let (2, Layout::Single(given)) = (K, from.layout) {
                prefetch(from.data, done + AHEAD_BYTES / size_of::<T>(), 8);
                let own = T::octet(simd, &from.data[done..]);
                (p[0], p[1]) = if given == 0 { (own, one - own) } else { (one - own, own) };
            } else {
                let Some(columns) = load::<S, T, K>(simd, &from, done) else { break };
                p = columns;
            }
            prefetch(out, 512, 8);
            if let Some((_, [first, second])) = allowed {
                prefetch(first, done + BLOCK, 8);
                prefetch(second, done + BLOCK, 8);
            }
            let mut sum = p[0];
            for column in 0..K {
                signs |= p[column].to_bits();
                sum = if column == 0 { sum } else { sum + p[column] };
            }
            (least_sum, greatest_sum) = (least_sum.min(sum.to_bits()), greatest_sum.max(sum.to_bits()));

            let (mut x, mut error) = ([one; MOST_AMOUNTS + 1], f32x8::splat(simd, least_error));
            for amount in 0..AMOUNTS {
                let (values, scale) = (&amounts[amount].0[(done / 8) & amounts[amount].1], scales[amount]);
                prefetch(values, 256, 8);
                let (low, high) = (f64x8::load_array_ref(simd, values) * scale).split();
                x[amount + 1] = simd.narrow_f64x4(low, high);
                let size = x[amount + 1].to_bits() & size_bits[amount];
                largest_amount = largest_amount.max(size);
                error = f32x8::from_bits(size).mul_add(unit_error, error);
            }
            let (mut best, mut second) = (zero, zero);
            for action in 0..ACTIONS {
                let mut estimate = zero;
                for part in 0..if action > 0 { AMOUNTS + 1 } else { 0 } {
                    let differences = &differences[part][action - 1];
                    let mut own = p[0] * differences[0];
                    for column in 1..K {
                        own = p[column].mul_add(differences[column], own);
                    }
                    estimate = if part == 0 { own } else { own.mul_add(x[part], estimate) };
                }
                if let Some((allowed, _)) = allowed {
                    let holds = mask32x8::from_bitmask(simd, allowed[action][done / 8].into());
                    estimate = holds.select(estimate, f32x8::splat(simd, FORBIDDEN));
                }
                let key = f32x8::from_bits(estimate.to_bits() & !NUMBER_BITS | action as u32);
                second = if action <= 1 { best.max(key) } else { second.min(best.max(key)) };
                best = if action == 0 { key } else { best.min(key) };
            }
            let numbers: u32x8<S> = best.to_bits() & NUMBER_BITS;
            let (low, high) = simd.widen_u32x8(numbers);
            low.combine(high).store_array(out);
            *close = (second - best).simd_le(error).to_bitmask() as u8;
            done += 8;
        }
        // Before any call, which would make the loop keep these four in memory.
        let within = |sum: u32| self.validity.holds(f32::from_bits(sum), 0);
        let valid =
            signs.reduce_max() < 1 << 31 && largest_amount.reduce_max() <= (LARGEST_SUM as f32).to_bits();
        (valid && within(least_sum.reduce_min()) && within(greatest_sum.reduce_max())).then_some(())?;
        for (word, close) in close.as_chunks::<8>().0[..done.div_ceil(64)].iter().enumerate() {
            for_each_bit!(bit in u64::from_le_bytes(*close) => open.push(64 * word + bit));
        }
        Some(done)
    }
}
