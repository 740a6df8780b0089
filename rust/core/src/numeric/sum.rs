//! Sums with no rounding until the end, so that the order of the terms cannot matter.

use crate::numeric::elementary::power_of_two;

/// Enough 32-bit digits for any `f64` times any count, and the carries of their sum.
const DIGITS: usize = 72;

/// The exact sum of finite `f64` values, as a fixed-point number in units of `2^-1074`.
#[derive(Clone)]
pub struct ExactSum {
    /// Digit `d` counts `2^(32 d)` units. Carries wait in the spare bits.
    digits: [i128; DIGITS],
}

impl Default for ExactSum {
    fn default() -> Self {
        Self { digits: [0; DIGITS] }
    }
}

/// The signed mantissa, and the power of two that makes units of it.
#[inline(always)]
fn decompose(value: f64) -> (i64, usize) {
    let bits = value.to_bits();
    let exponent = (bits >> 52 & 0x7FF) as usize;
    let mantissa = (bits & ((1 << 52) - 1) | u64::from(exponent != 0) << 52) as i64;
    let sign = bits as i64 >> 63;
    ((mantissa ^ sign) - sign, exponent.saturating_sub(1))
}

impl ExactSum {
    #[inline(always)]
    pub(crate) fn add(&mut self, value: f64) {
        let (mantissa, shift) = decompose(value);
        self.digits[shift / 32] += i128::from(mantissa) * i128::from(1i64 << (shift % 32));
    }

    pub(crate) fn add_times(&mut self, value: f64, count: u32) {
        let (mantissa, shift) = decompose(value);
        let product = (i128::from(mantissa) * i128::from(count)) << (shift % 32);
        self.digits[shift / 32] += product & 0xFFFF_FFFF;
        self.digits[shift / 32 + 1] += product >> 32;
    }

    /// The sign, and the digits of the magnitude, each below `2^32`.
    fn carried(&self) -> (f64, [u32; DIGITS]) {
        let carry_through = |sign: i128| {
            let mut carry = 0;
            let digits = self.digits.map(|digit| {
                let with_carry = sign * digit + carry;
                carry = with_carry >> 32;
                with_carry as u32
            });
            (carry >= 0).then_some((sign as f64, digits))
        };
        carry_through(1).or_else(|| carry_through(-1)).expect("a sum or its negation is not negative")
    }

    /// The sum, correctly rounded. It is infinite if it is beyond `f64`.
    pub fn value(&self) -> f64 {
        let (sign, digits) = self.carried();
        let top = digits.iter().rposition(|&digit| digit != 0).unwrap_or(0).max(3);
        let leading =
            digits[top - 3..=top].iter().rev().fold(0u128, |high, &digit| high << 32 | u128::from(digit));
        // Any lower digit breaks a halfway case upwards.
        let sticky = digits[..top - 3].iter().any(|&digit| digit != 0);
        sign * in_units((leading | u128::from(sticky)) as f64, top - 3)
    }

    /// Floats whose exact sum is this one, for adding it to sums taken elsewhere.
    pub fn parts(&self) -> Vec<f64> {
        let (sign, digits) = self.carried();
        let present = digits.into_iter().enumerate().filter(|(_, digit)| *digit != 0);
        present.map(|(place, digit)| sign * in_units(digit.into(), place)).collect()
    }
}

fn in_units(value: f64, place: usize) -> f64 {
    let (a, b) = power_of_two(32 * place as i32 - 1074);
    value * a * b
}

impl std::iter::Sum for ExactSum {
    fn sum<I: Iterator<Item = Self>>(sums: I) -> Self {
        sums.fold(Self::default(), |mut total, sum| {
            total.digits.iter_mut().zip(sum.digits).for_each(|(digit, other)| *digit += other);
            total
        })
    }
}

impl FromIterator<f64> for ExactSum {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut sum = Self::default();
        values.into_iter().for_each(|value| sum.add(value));
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::ExactSum;

    fn sum(values: &[f64]) -> f64 {
        values.iter().copied().collect::<ExactSum>().value()
    }

    #[test]
    fn cancels_and_rounds_once() {
        assert_eq!(sum(&[1e300, 5e-324, -1e300]), 5e-324);
        assert_eq!(sum(&[-0.1; 10]), -1.0);
        assert_eq!(sum(&[1.0, f64::EPSILON / 2.0]), 1.0);
        assert_eq!(sum(&[1.0, f64::EPSILON / 2.0, 1e-300]), 1.0 + f64::EPSILON);
        assert_eq!(sum(&[f64::MAX, f64::MAX, -f64::MAX]), f64::MAX);
        assert_eq!(sum(&[f64::MAX, f64::MAX]), f64::INFINITY);
    }

    #[test]
    fn a_multiple_is_repeated_addition() {
        let mut multiple = ExactSum::default();
        multiple.add_times(-0.3, 1001);
        assert_eq!(multiple.value(), sum(&[-0.3; 1001]));
        assert_eq!(sum(&multiple.parts()), multiple.value());
    }
}
