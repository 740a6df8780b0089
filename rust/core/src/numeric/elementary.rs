//! Powers of two, and the exponential and the logarithm of the rule. Platforms' own differ in the last bit, so these use
//! only correctly rounded operations, in an order that must never change. They are within 2 ulps or so.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// `ln(2)` in two parts. The first has 32 bits, so its products with exponents are exact.
const LN_2: (f64, f64) = (2_977_044_471.0 / 4_294_967_296.0, 1.908_214_929_270_587_7e-10);
/// Adding this leaves a small number, rounded, in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Below this, `exp` is 0 and not subnormal.
pub const LOWEST_POWER: f64 = -708.0;

const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut inverses, mut factorial, mut n) = ([1.0; 14], 1.0, 1);
    while n < 14 {
        factorial *= n as f64;
        inverses[n] = 1.0 / factorial;
        n += 1;
    }
    inverses
};

/// For `x <= 0`: `2^n` times the series in `x - n ln(2)`.
#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    let shifted = x * LOG2_E + ROUNDER;
    let n = shifted - ROUNDER;
    let (r, mut series) = ((x - n * LN_2.0) - n * LN_2.1, INVERSE_FACTORIALS[13]);
    for power in (0..13).rev() {
        series = series * r + INVERSE_FACTORIALS[power];
    }
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    if x >= LOWEST_POWER { series * scale } else { 0.0 }
}

/// For finite `x >= 0`. With `x = m 2^e` and `m` within a factor `sqrt(2)` of 1, `ln(m) = 2 atanh(s)` for
/// `s = (m - 1) / (m + 1)`.
#[inline(always)]
pub(crate) fn ln(x: f64) -> f64 {
    let (normal, bias) = if x < f64::MIN_POSITIVE { (x * (1u64 << 54) as f64, 1077.0) } else { (x, 1023.0) };
    let shifted = normal.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let m = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let e = f64::from_bits(shifted >> 52 | ROUNDER.to_bits()) - (ROUNDER + bias);
    let (s, mut series) = ((m - 1.0) / (m + 1.0), 2.0 / 21.0);
    for odd in [19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (s * s) + 2.0 / odd;
    }
    if x > 0.0 { e * LN_2.0 + (s * series + e * LN_2.1) } else { f64::NEG_INFINITY }
}

/// Two exact factors whose product is `2^exponent`, which may itself be beyond `f64`.
pub(crate) fn power_of_two(exponent: i32) -> (f64, f64) {
    let exact = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    (exact(exponent / 2), exact(exponent - exponent / 2))
}

/// The `e` for which a positive finite number is from `2^(e - 1)` up to `2^e`.
pub(crate) fn binary_exponent(value: f64) -> i32 {
    match value.to_bits() {
        subnormal @ ..0x10_0000_0000_0000 => subnormal.ilog2() as i32 - 1073,
        bits => (bits >> 52) as i32 - 1022,
    }
}
