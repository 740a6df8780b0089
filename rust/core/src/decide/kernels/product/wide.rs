//! The products' inner loops for Skylake and Cascade Lake. They have AVX-512, but not all that
//! `fearless_simd` asks of it, so the code around these loops is AVX2.

use std::arch::x86_64::*;

use bytemuck::cast;

use crate::numeric::simd::has_early_avx512;

/// A shorter loop does not repay the call.
const SHORTEST: usize = 48;

/// For each action, the sums of 16-bit products over `pairs`, if this is the way to get them.
#[inline(always)]
pub(super) fn integer_sums<const WIDTH: usize>(
    pairs: &[[u32; 16]],
    regrets: &[[u32; WIDTH]],
) -> Option<[[i32; 16]; WIDTH]> {
    #[target_feature(enable = "avx512f,avx512bw")]
    fn sums<const WIDTH: usize>(pairs: &[[u32; 16]], regrets: &[[u32; WIDTH]]) -> [[i32; 16]; WIDTH] {
        let mut sums = [_mm512_setzero_si512(); WIDTH];
        for (&pair, regrets) in pairs.iter().zip(regrets) {
            for action in 0..WIDTH {
                let products = _mm512_madd_epi16(cast(pair), _mm512_set1_epi32(regrets[action] as i32));
                sums[action] = _mm512_add_epi32(sums[action], products);
            }
        }
        sums.map(cast)
    }
    // SAFETY: the CPU has those features.
    (regrets.len() >= SHORTEST && has_early_avx512()).then(|| unsafe { sums(pairs, regrets) })
}

/// The same in `f32`.
#[inline(always)]
pub(super) fn float_sums<const WIDTH: usize>(
    tile: &[[f32; 16]],
    regrets: &[[f32; WIDTH]],
) -> Option<[[f32; 16]; WIDTH]> {
    #[target_feature(enable = "avx512f")]
    fn sums<const WIDTH: usize>(tile: &[[f32; 16]], regrets: &[[f32; WIDTH]]) -> [[f32; 16]; WIDTH] {
        // Two sets of sums take turns, to hide the multipliers' latency.
        let (mut sums, mut others) = ([_mm512_setzero_ps(); WIDTH], [_mm512_setzero_ps(); WIDTH]);
        for (&p, regrets) in tile.iter().zip(regrets) {
            for action in 0..WIDTH {
                let sum = _mm512_fmadd_ps(cast(p), _mm512_set1_ps(regrets[action]), sums[action]);
                (sums[action], others[action]) = (others[action], sum);
            }
        }
        std::array::from_fn(|action| cast(_mm512_add_ps(sums[action], others[action])))
    }
    // SAFETY: the CPU has that feature.
    (regrets.len() >= SHORTEST && has_early_avx512()).then(|| unsafe { sums(tile, regrets) })
}
