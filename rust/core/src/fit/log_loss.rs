//! The log loss of `softmax(scale * z + bias)`, with its derivatives in the scale and the biases.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::newton::{Fitted, Search, Sums};
use crate::decide::exact::{Exact, Lanes};
use crate::decide::rule::Batch;
use crate::decide::softmax::Softmax;
use crate::error::require;
use crate::numeric::count::all_below;
use crate::numeric::elementary::{exp, ln};
use crate::numeric::simd::dispatch_widest;
use crate::numeric::weights::largest_weight;
use crate::runtime::nanos;
use crate::runtime::threads::ordered_sums;
use crate::{Amount, Policy, Posteriors, Result};

/// Up to this many classes, all the second derivatives are worked out.
const MOST_PAIRED: usize = 32;
/// A logit this far below the row's greatest is a mask, and stands for probability 0.
const MASKED: f64 = -1e100;
/// The sums that come before those for each class.
const LOSS: usize = 0;
const SLOPE: usize = 1;
const CURVATURE: usize = 2;
const FIRST: usize = 3;

struct Pass<'a> {
    policy: &'a Policy,
    batch: Batch<'a>,
    truth: &'a [u16],
    weights: Option<&'a [f64]>,
    softmax: &'a Softmax,
    scale: f64,
    bias: Vec<f64>,
}

/// The parameters are `1 / temperature`, and then what is added to each class's bias. `policy` says how to read
/// the rows, and has that bias. Rows whose true class has probability 0 add nothing. Bad rows are refused,
/// unless they have no weight.
pub fn fit_softmax(
    policy: &Policy,
    posteriors: Posteriors,
    (truth, weights): (&[u16], Option<&[f64]>),
    search: &Search,
) -> Result<Fitted> {
    let (rows, classes) = (posteriors.rows(), policy.costs().classes());
    require(
        truth.len() == rows && weights.is_none_or(|weights| weights.len() == rows),
        "the lengths differ",
    )?;
    require(all_below(truth, classes) && search.start.len() == classes + 1, "each class needs one bias")?;
    weights.map(|weights| largest_weight(weights, f64::MAX)).transpose()?;
    let amounts = vec![Amount::All(1.0); policy.rule.costs.declared.len()];
    let (batch, softmax) = (policy.beliefs(posteriors, &amounts)?, &Softmax::new(policy.settings()));
    let width = FIRST + classes * (2 + if classes <= MOST_PAIRED { classes } else { 1 });
    let run = if classes <= MOST_PAIRED { 4096 } else { 512 };
    search.run(|parameters| {
        let bias = softmax.bias.iter().zip(&parameters[1..]).map(|(own, more)| own + more).collect();
        let pass = Pass { policy, batch, truth, weights, softmax, scale: parameters[0], bias };
        let sums = ordered_sums(
            (rows, run, width),
            nanos::EXPONENTIAL * classes as f64,
            |rows, sums| dispatch_widest!(simd => pass.add(simd, rows, sums)),
        )?;
        let (gradient, rest) = sums[FIRST..].split_at(classes);
        let (border, among) = rest.split_at(classes);
        let mut curvature = [&[sums[CURVATURE]], border].concat();
        for (edge, line) in border.iter().zip(among.chunks(classes)) {
            curvature.extend((classes <= MOST_PAIRED).then_some(edge).into_iter().chain(line));
        }
        Ok(Sums { loss: sums[LOSS], gradient: [&[sums[SLOPE]], gradient].concat(), curvature })
    })
}

#[inline(always)]
fn add_to<S: Simd>(sum: &mut Lanes, term: f64x8<S>) {
    (f64x8::load_array_ref(term.simd, sum) + term).store_array(sum);
}

impl Pass<'_> {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, rows: Range<usize>, out: &mut [f64]) -> Result<()> {
        let (rule, classes, zero) = (&self.policy.rule, self.bias.len(), f64x8::splat(simd, 0.0));
        let (mut exact, mut p, mut sums) =
            (Exact::new(rule), vec![[0.0; 8]; classes], vec![[0.0; 8]; out.len()]);
        for start in rows.clone().step_by(8) {
            // The rows that count come first, and the last of them fills the other lanes.
            let (mut weight, mut lanes, mut count) = ([0.0; 8], [0; 8], 0);
            for row in start..rows.end.min(start + 8) {
                (weight[count], lanes[count]) = (self.weights.map_or(1.0, |weights| weights[row]), row);
                count += usize::from(weight[count] > 0.0);
            }
            let Some(last) = count.checked_sub(1).map(|last| lanes[last]) else { continue };
            lanes[count..].fill(last);
            let mut valid = exact.read(simd, &self.batch, &lanes);
            self.softmax.scores(&mut exact.p);
            let (z, mut top) = (&mut exact.p, f64x8::splat(simd, f64::NEG_INFINITY));
            for z in &*z {
                valid &= f64x8::load_array_ref(simd, z).simd_lt(f64::INFINITY);
                top = top.max(f64x8::load_array_ref(simd, z));
            }
            if let Some(&row) =
                lanes.get((!(valid & top.simd_gt(f64::NEG_INFINITY)).to_bitmask()).trailing_zeros() as usize)
            {
                return Err(exact.refusal(&self.batch, row));
            }

            let mut highest = f64x8::splat(simd, f64::MIN);
            for ((z, p), &bias) in z.iter_mut().zip(&mut p).zip(&self.bias) {
                let below = f64x8::load_array_ref(simd, z) - top;
                let score = below
                    .simd_ge(MASKED)
                    .select(below * self.scale + bias, f64x8::splat(simd, f64::NEG_INFINITY));
                below.max(MASKED).store_array(z);
                score.store_array(p);
                highest = highest.max(score);
            }
            // Each row's true class's logit and score.
            let (mut own_z, mut own_score) = ([0.0; 8], [0.0; 8]);
            for lane in 0..8 {
                let class = usize::from(self.truth[lanes[lane]]);
                if p[class][lane] > f64::NEG_INFINITY {
                    (own_z[lane], own_score[lane]) = (z[class][lane], p[class][lane] - highest[lane]);
                    sums[FIRST + class][lane] -= weight[lane];
                } else {
                    weight[lane] = 0.0;
                }
            }
            let (highest, mut total, mut mean) = (*highest, zero, zero);
            for p in &mut p {
                for lane in 0..8 {
                    p[lane] = exp(p[lane] - highest[lane]);
                }
                total += f64x8::load_array_ref(simd, p);
            }
            let mut log_total = *total.max(1.0);
            for value in &mut log_total {
                *value = ln(*value);
            }
            let (weight, share) = (f64x8::load_array(simd, weight), f64x8::splat(simd, 1.0) / total.max(1.0));
            for (p, z) in p.iter_mut().zip(&*z) {
                (f64x8::load_array_ref(simd, p) * share).store_array(p);
                mean += f64x8::load_array_ref(simd, p) * f64x8::load_array_ref(simd, z);
            }
            add_to(
                &mut sums[LOSS],
                weight * (f64x8::load_array(simd, log_total) - f64x8::load_array(simd, own_score)),
            );
            add_to(&mut sums[SLOPE], weight * (mean - f64x8::load_array(simd, own_z)));
            for class in 0..classes {
                let (own, deviation) =
                    (f64x8::load_array_ref(simd, &p[class]), f64x8::load_array_ref(simd, &z[class]) - mean);
                let weighted = weight * own;
                add_to(&mut sums[CURVATURE], weighted * deviation * deviation);
                add_to(&mut sums[FIRST + class], weighted);
                add_to(&mut sums[FIRST + classes + class], weighted * deviation);
                if classes > MOST_PAIRED {
                    add_to(&mut sums[FIRST + 2 * classes + class], weighted - weighted * own);
                    continue;
                }
                let pairs = &mut sums[FIRST + (2 + class) * classes..][..classes];
                add_to(&mut pairs[class], weighted);
                for (pair, other) in pairs.iter_mut().zip(&p) {
                    add_to(pair, -weighted * f64x8::load_array_ref(simd, other));
                }
            }
        }
        out.iter_mut().zip(sums).for_each(|(out, lanes)| *out = lanes.iter().sum());
        Ok(())
    }
}
