//! Half-precision floats, widened as they are loaded.

use fearless_simd::{f32x8, f64x4, prelude::*, u16x8, u32x8, u64x2};

use crate::real::{Float, Load};

/// The bits of an IEEE 754 binary16 number.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct F16(pub u16);

/// `2^-24`, the unit of a subnormal number.
const SMALLEST: f32 = 1.0 / (1 << 24) as f32;
/// The difference of the two exponent biases, in place.
const REBIAS: u32 = (127 - 15) << 23;
const INFINITY: u32 = 0x7F80_0000;

impl From<F16> for f64 {
    #[inline(always)]
    fn from(F16(bits): F16) -> f64 {
        let size = u32::from(bits & 0x7FFF);
        let wide = match size {
            ..0x400 => (size as f32 * SMALLEST).to_bits(),
            0x7C00.. => size << 13 | INFINITY,
            _ => (size << 13) + REBIAS,
        };
        f32::from_bits(wide | u32::from(bits & 0x8000) << 16).into()
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn widen_avx2(avx2: Avx2, halves: u16x8<fearless_simd::Avx2>) -> f32x8<fearless_simd::Avx2> {
        use std::arch::x86_64::{__m128i, __m256};
        let bits: __m128i = halves.into();
        let wide: __m256;
        // SAFETY: one instruction on registers, which the token says that the CPU has. With the intrinsic,
        // release builds by Rust 1.95 gave wrong lanes where only some of them were used.
        unsafe {
            std::arch::asm!("vcvtph2ps {}, {}", lateout(ymm_reg) wide, in(xmm_reg) bits, options(pure, nomem, nostack));
        }
        wide.simd_into(avx2)
    }
);

#[inline(always)]
fn widen<S: Simd>(simd: S, bits: u16x8<S>) -> f32x8<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        return f32x8::load_array(simd, *widen_avx2(avx2, u16x8::load_array(avx2, *bits)));
    }
    let (low, high) = simd.widen_u16x8(bits);
    let bits: u32x8<S> = low.combine(high);
    let size = bits & 0x7FFF;
    let normal = size.simd_ge(0x7C00).select(size << 13 | INFINITY, (size << 13) + REBIAS);
    let wide = size.simd_lt(0x400).select((simd.cvt_f32_u32x8(size) * SMALLEST).to_bits(), normal);
    f32x8::from_bits(wide | (bits & 0x8000) << 16)
}

impl Float for F16 {}
impl Float for BF16 {}

/// The bits of a bfloat16 number: the upper half of an `f32`.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct BF16(pub u16);

impl From<BF16> for f64 {
    #[inline(always)]
    fn from(BF16(bits): BF16) -> f64 {
        f32::from_bits(u32::from(bits) << 16).into()
    }
}

#[inline(always)]
fn widen_upper<S: Simd>(simd: S, bits: u16x8<S>) -> f32x8<S> {
    let (low, high) = simd.widen_u16x8(bits);
    f32x8::from_bits(low.combine(high) << 16)
}

macro_rules! loads {
    ($half:ty, $widen:ident, $in_place:literal) => {
        impl Load for $half {
            const SCREENED_IN_PLACE: bool = $in_place;

            #[inline(always)]
            fn pair<S: Simd>(simd: S, low: &[Self], high: &[Self]) -> f32x8<S> {
                let four = |values: &[Self]| bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..4]));
                $widen(simd, u64x2::load_array(simd, [four(low), four(high)]).bitcast())
            }

            #[inline(always)]
            fn octet<S: Simd>(simd: S, values: &[Self]) -> f32x8<S> {
                $widen(simd, u16x8::from_slice(simd, bytemuck::cast_slice(&values[..8])))
            }

            #[inline(always)]
            fn exact<S: Simd>(simd: S, values: &[Self]) -> f64x4<S> {
                simd.widen_f32x8(Self::pair(simd, values, values)).0
            }

            #[inline(always)]
            fn exact_pairs<S: Simd>(simd: S, values: &[Self; 8]) -> [f64x4<S>; 2] {
                f32::exact_pairs(simd, &Self::octet(simd, values))
            }
        }
    };
}
loads!(F16, widen, true);
loads!(BF16, widen_upper, false);
