//! The random stream, and exponential variates from it.

use fearless_simd::{f64x8, prelude::*, u64x8};
use rand_core::Rng;
use rand_pcg::Pcg64Dxsm;

/// NumPy's `PCG64DXSM`, bit for bit.
#[derive(Clone, Debug)]
pub struct Stream(Pcg64Dxsm);

impl Stream {
    /// From the `state` and `inc` of a NumPy `PCG64DXSM`. Any two numbers make a valid stream.
    pub fn new(state: u128, increment: u128) -> Self {
        Self(Pcg64Dxsm::from_state(state, increment >> 1))
    }

    /// The same stream, `places` further on.
    pub fn skipped(&self, places: usize) -> Self {
        let mut generator = self.0.clone();
        generator.advance(places as u128);
        Self(generator)
    }

    #[inline(always)]
    pub(crate) fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Fills `out` with `-ln(u)`, for the next [`uniforms`].
    #[inline(always)]
    pub(crate) fn exponentials<S: Simd>(&mut self, simd: S, out: &mut [f64; EXPONENTIALS]) {
        for out in &mut *out {
            *out = f64::from_bits(self.bits());
        }
        for out in out.as_chunks_mut::<8>().0 {
            minus_ln(uniforms(f64x8::load_array_ref(simd, out).to_bits())).store_array(out);
        }
    }
}

/// Exponentials are made this many at a time.
pub(crate) const EXPONENTIALS: usize = 64;
/// Adding this to a number from 0 to `2^52` leaves it, rounded, in the low bits.
pub(crate) const TWO_52: f64 = (1u64 << 52) as f64;

/// The middle of one of `2^52` equal parts of (0, 1).
#[inline(always)]
pub(super) fn uniforms<S: Simd>(bits: u64x8<S>) -> f64x8<S> {
    f64x8::from_bits(bits >> 12 | 1f64.to_bits()) - (1.0 - f64::EPSILON / 2.0)
}

/// With `u = m * 2^-e` and `m` within a factor `sqrt(2)` of 1, `ln(m) = 2 atanh(s)` for
/// `s = (m - 1) / (m + 1)`. As `|s| < 0.172`, eight terms of the series leave a relative error
/// under 4e-14. Only correctly rounded operations are used, in an order that must never change.
#[inline(always)]
pub(super) fn minus_ln<S: Simd>(u: f64x8<S>) -> f64x8<S> {
    let (one, root_half) = (1f64.to_bits(), std::f64::consts::FRAC_1_SQRT_2.to_bits());
    let shifted: u64x8<S> = u.to_bits() + (one - root_half);
    let m = f64x8::from_bits((shifted & ((1u64 << 52) - 1)) + root_half);
    let minus_e = f64x8::from_bits(shifted >> 52 | TWO_52.to_bits()) - (TWO_52 + 1023.0);
    let s = (m - 1.0) / (m + 1.0);
    let square = s * s;
    let mut series = square * (2.0 / 15.0) + 2.0 / 13.0;
    for odd in [11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * square + 2.0 / odd;
    }
    minus_e * -std::f64::consts::LN_2 - s * series
}
