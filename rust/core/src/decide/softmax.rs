//! The rule's first step for logits, a temperature or a bias: `p = softmax(z / temperature + bias)`.

use crate::numeric::elementary::{exp, ln};

pub(crate) struct Softmax {
    /// Otherwise `z` is the logarithm of the probabilities.
    pub logits: bool,
    pub temperature: f64,
    /// By class.
    pub bias: Vec<f64>,
}

impl Softmax {
    /// Turns rows, one in each lane and in class order, into probabilities. False for a row that gives none.
    #[inline(always)]
    pub fn apply<const LANES: usize>(&self, p: &mut [[f64; LANES]]) -> [bool; LANES] {
        if !self.logits {
            for p in p.as_flattened_mut() {
                *p = ln(*p);
            }
        }
        let (mut top, mut valid, mut sum) = ([f64::NEG_INFINITY; LANES], [true; LANES], [0.0; LANES]);
        for (z, bias) in p.iter_mut().zip(&self.bias) {
            for lane in 0..LANES {
                z[lane] = z[lane] / self.temperature + bias;
                valid[lane] &= z[lane] < f64::INFINITY;
            }
        }
        for z in &*p {
            for lane in 0..LANES {
                top[lane] = if z[lane] > top[lane] { z[lane] } else { top[lane] };
            }
        }
        for z in &mut *p {
            for lane in 0..LANES {
                z[lane] = exp(z[lane] - top[lane]);
            }
        }
        for p in &*p {
            for lane in 0..LANES {
                sum[lane] += p[lane];
            }
        }
        for p in p {
            for lane in 0..LANES {
                p[lane] /= sum[lane];
            }
        }
        std::array::from_fn(|lane| valid[lane] && sum[lane] > 0.0)
    }
}
