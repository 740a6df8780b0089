//! Half-precision floats, which are widened to `f32` a block at a time.

use fearless_simd::{f32x8, prelude::*, u16x8, u32x8};

use super::real::Float;
use super::simd::{dispatch, prefetch};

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

pub trait Half: Float {
    /// Fills `out` from the first values, exactly, and asks for those that lie so far `ahead`.
    fn widen(values: &[Self], out: &mut [f32], ahead: usize);
}

macro_rules! halves {
    ($($half:ty => $widen:ident),*) => {$(
        impl Half for $half {
            fn widen(values: &[Self], out: &mut [f32], ahead: usize) {
                let (lines, rest) = values[..out.len()].as_chunks::<32>();
                let (whole, others) = out.split_at_mut(32 * lines.len());
                dispatch!(simd => for (line, out) in lines.iter().zip(whole.as_chunks_mut::<32>().0) {
                    prefetch(line, ahead, 32);
                    for (bits, out) in line.as_chunks::<8>().0.iter().zip(out.as_chunks_mut::<8>().0) {
                        $widen(simd, u16x8::load_array(simd, bytemuck::cast(*bits))).store_array(out);
                    }
                });
                others.iter_mut().zip(rest).for_each(|(out, &value)| *out = f64::from(value) as f32);
            }
        }
    )*};
}
halves!(F16 => widen, BF16 => widen_upper);
