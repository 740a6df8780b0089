//! The instruction set in use, and the few operations that `fearless_simd` lacks.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use fearless_simd::{Fallback, Level, f32x4, f32x8, f32x16, i32x8, prelude::*, u16x8, u16x16, u32x8};

static PORTABLE: LazyLock<AtomicBool> =
    LazyLock::new(|| AtomicBool::new(std::env::var("LEASTCOST_SIMD").is_ok_and(|value| value == "scalar")));

/// How much of AVX-512 may be used: none, what Skylake has, or all.
static AVX512: LazyLock<AtomicU8> = LazyLock::new(|| AtomicU8::new(avx512_in_environment()));

fn avx512_in_environment() -> u8 {
    match std::env::var("LEASTCOST_SIMD").as_deref() {
        Ok("avx2") => 0,
        Ok("avx512bw") => 1,
        _ => 2,
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    Portable(Fallback),
}

#[inline]
pub(crate) fn active() -> Isa {
    if !PORTABLE.load(Relaxed) {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = Level::new().as_avx2() {
            return Isa::Avx2(avx2);
        }
        #[cfg(target_arch = "aarch64")]
        if let Some(neon) = Level::new().as_neon() {
            return Isa::Neon(neon);
        }
    }
    Isa::Portable(Fallback::new())
}

/// AVX-512, which only some kernels gain enough from to use.
#[cfg(target_arch = "x86_64")]
#[inline]
pub(crate) fn widest() -> Option<fearless_simd::Avx512> {
    Level::new().as_avx512().filter(|_| !PORTABLE.load(Relaxed) && AVX512.load(Relaxed) == 2)
}

#[cfg(target_arch = "x86_64")]
#[inline]
pub(crate) fn has_early_avx512() -> bool {
    AVX512.load(Relaxed) > 0 && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw")
}

/// Keeps the process from AVX-512, as `LEASTCOST_SIMD=avx2` does, or leaves that to the variable again.
pub fn avoid_avx512(on: bool) {
    AVX512.store(if on { 0 } else { avx512_in_environment() }, Relaxed);
}

/// The instruction set in use: `"avx512"`, `"avx512bw"`, `"avx2"`, `"neon"` or `"scalar"`.
pub fn simd_level() -> &'static str {
    match active() {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2(_) => widest().map_or(if has_early_avx512() { "avx512bw" } else { "avx2" }, |_| "avx512"),
        #[cfg(target_arch = "aarch64")]
        Isa::Neon(_) => "neon",
        Isa::Portable(_) => "scalar",
    }
}

/// Switches the process to the portable kernels or back, as `LEASTCOST_SIMD=scalar` does.
pub fn force_scalar(on: bool) {
    PORTABLE.store(on, Relaxed);
}

/// Compiles `$body` for each instruction set and runs the active one.
///
/// Whatever the body calls with `$simd` must be `#[inline(always)]`, and must not go through
/// closures: a function that is not inlined loses the target features.
macro_rules! dispatch {
    ($simd:pat => $body:expr) => {
        match $crate::numeric::simd::active() {
            #[cfg(target_arch = "x86_64")]
            $crate::numeric::simd::Isa::Avx2(token) => $crate::numeric::simd::dispatch!(@run token, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::numeric::simd::Isa::Neon(token) => $crate::numeric::simd::dispatch!(@run token, $simd, $body),
            $crate::numeric::simd::Isa::Portable(token) => $crate::numeric::simd::dispatch!(@run token, $simd, $body),
        }
    };
    (@run $token:ident, $simd:pat, $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $body)
    }};
}
pub(crate) use dispatch;

/// As [`dispatch`], with AVX-512 too.
macro_rules! dispatch_widest {
    ($simd:pat => $body:expr) => {
        'done: {
            #[cfg(target_arch = "x86_64")]
            if let Some(token) = $crate::numeric::simd::widest() {
                break 'done $crate::numeric::simd::dispatch!(@run token, $simd, $body);
            }
            break 'done $crate::numeric::simd::dispatch!($simd => $body);
        }
    };
}
pub(crate) use dispatch_widest;

/// As [`dispatch`], for a kernel that is not worth its size without vectors: it then gives `None`.
macro_rules! dispatch_vectors {
    (widest if $gains:expr, $simd:pat => $body:expr) => {
        'done: {
            #[cfg(target_arch = "x86_64")]
            if const { $gains } && let Some(token) = $crate::numeric::simd::widest() {
                break 'done $crate::numeric::simd::dispatch!(@run token, $simd, $body);
            }
            break 'done $crate::numeric::simd::dispatch_vectors!($simd => $body);
        }
    };
    ($simd:pat => $body:expr) => {
        match $crate::numeric::simd::active() {
            #[cfg(target_arch = "x86_64")]
            $crate::numeric::simd::Isa::Avx2(token) => $crate::numeric::simd::dispatch!(@run token, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::numeric::simd::Isa::Neon(token) => $crate::numeric::simd::dispatch!(@run token, $simd, $body),
            $crate::numeric::simd::Isa::Portable(_) => None,
        }
    };
}
pub(crate) use dispatch_vectors;

/// Asks for the cache lines of `data[start..start + len]`. The range may lie outside `data`.
#[inline(always)]
pub(crate) fn prefetch<T>(data: &[T], start: usize, len: usize) {
    let first = data.as_ptr().wrapping_add(start).cast::<i8>();
    for line in 0..(len * size_of::<T>()).div_ceil(64) {
        prefetch_line(first.wrapping_add(64 * line));
    }
}

#[inline(always)]
pub(crate) fn prefetch_line(_address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault. It lets arithmetic overlap the
    // wait for memory, which the hardware prefetcher alone does not achieve here.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
}

/// Where a block's results will be written, so that a kernel can ask for those lines while it works.
#[derive(Clone, Copy, Default)]
pub(crate) struct Destination {
    address: usize,
    width: usize,
}

impl Destination {
    pub fn of(out: &[u8], width: usize) -> Self {
        Self { address: out.as_ptr().addr(), width }
    }

    #[inline(always)]
    pub fn prefetch(self, row: usize) {
        prefetch_line(std::ptr::without_provenance(self.address + row * self.width));
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn transpose_halves_avx2(
        avx2: Avx2,
        v: [f32x8<fearless_simd::Avx2>; 4],
    ) -> [f32x8<fearless_simd::Avx2>; 4] {
        use std::arch::x86_64::*;
        let (a, b, c, d) = (v[0].into(), v[1].into(), v[2].into(), v[3].into());
        let (ab0, ab1) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        let (cd0, cd1) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        [
            _mm256_shuffle_ps::<0x44>(ab0, cd0).simd_into(avx2),
            _mm256_shuffle_ps::<0xEE>(ab0, cd0).simd_into(avx2),
            _mm256_shuffle_ps::<0x44>(ab1, cd1).simd_into(avx2),
            _mm256_shuffle_ps::<0xEE>(ab1, cd1).simd_into(avx2),
        ]
    }
);

#[inline(always)]
fn transpose<S: Simd>([a, b, c, d]: [f32x4<S>; 4]) -> [f32x4<S>; 4] {
    let ((ac0, ac1), (bd0, bd1)) = (a.interleave(c), b.interleave(d));
    let ((w, x), (y, z)) = (ac0.interleave(bd0), ac1.interleave(bd1));
    [w, x, y, z]
}

/// Transposes the 4 x 4 block in the low halves, and the one in the high halves.
#[inline(always)]
pub(crate) fn transpose_halves<S: Simd>(simd: S, mut v: [f32x8<S>; 4]) -> [f32x8<S>; 4] {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let mut wide = [f32x8::splat(avx2, 0.0); 4];
        for i in 0..4 {
            wide[i] = f32x8::load_array(avx2, *v[i]);
        }
        wide = transpose_halves_avx2(avx2, wide);
        for i in 0..4 {
            v[i] = f32x8::load_array(simd, *wide[i]);
        }
        return v;
    }
    let low = transpose([v[0].split().0, v[1].split().0, v[2].split().0, v[3].split().0]);
    let high = transpose([v[0].split().1, v[1].split().1, v[2].split().1, v[3].split().1]);
    for i in 0..4 {
        v[i] = simd.combine_f32x4(low[i], high[i]);
    }
    v
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn transpose_quarters_avx512(
        avx512: Avx512,
        v: [f32x16<fearless_simd::Avx512>; 4],
    ) -> [f32x16<fearless_simd::Avx512>; 4] {
        use std::arch::x86_64::*;
        let (a, b, c, d) = (v[0].into(), v[1].into(), v[2].into(), v[3].into());
        let (ab0, ab1) = (_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
        let (cd0, cd1) = (_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
        [
            _mm512_shuffle_ps::<0x44>(ab0, cd0).simd_into(avx512),
            _mm512_shuffle_ps::<0xEE>(ab0, cd0).simd_into(avx512),
            _mm512_shuffle_ps::<0x44>(ab1, cd1).simd_into(avx512),
            _mm512_shuffle_ps::<0xEE>(ab1, cd1).simd_into(avx512),
        ]
    }
);

/// Transposes the 4 x 4 block in each quarter.
#[inline(always)]
pub(crate) fn transpose_quarters<S: Simd>(simd: S, mut v: [f32x16<S>; 4]) -> [f32x16<S>; 4] {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        let mut wide = [f32x16::splat(avx512, 0.0); 4];
        for i in 0..4 {
            wide[i] = f32x16::load_array(avx512, *v[i]);
        }
        wide = transpose_quarters_avx512(avx512, wide);
        for i in 0..4 {
            v[i] = f32x16::load_array(simd, *wide[i]);
        }
        return v;
    }
    let low = transpose_halves(simd, [v[0].split().0, v[1].split().0, v[2].split().0, v[3].split().0]);
    let high = transpose_halves(simd, [v[0].split().1, v[1].split().1, v[2].split().1, v[3].split().1]);
    for i in 0..4 {
        v[i] = low[i].combine(high[i]);
    }
    v
}

/// Numbers under `2^15`, in 16 bits.
#[inline(always)]
pub(crate) fn narrowed<S: Simd>(numbers: u32x8<S>) -> [u16; 8] {
    let (low, high) = numbers.bitcast::<i32x8<S>>().split();
    *low.saturating_narrow(high).bitcast::<u16x8<S>>()
}

/// The high halves of the products.
#[inline(always)]
pub(crate) fn multiply_high<S: Simd>(simd: S, a: u16x16<S>, b: u16x16<S>) -> u16x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let (a, b) = (u16x16::load_array(avx2, *a), u16x16::load_array(avx2, *b));
        return u16x16::load_array(simd, *multiply_high_avx2(avx2, a, b));
    }
    let (low, high) = simd.widening_mul_u16x16(a, b);
    simd.narrow_u32x8(low >> 16, high >> 16)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn multiply_high_avx2(
        avx2: Avx2,
        a: u16x16<fearless_simd::Avx2>,
        b: u16x16<fearless_simd::Avx2>,
    ) -> u16x16<fearless_simd::Avx2> {
        std::arch::x86_64::_mm256_mulhi_epu16(a.into(), b.into()).simd_into(avx2)
    }
);

/// Eight `f32` that never straddle a cache line.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub(crate) struct Octet(pub [f32; 8]);

impl Octet {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x8<S> {
        f32x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: f32x8<S>) {
        vector.store_array(&mut self.0);
    }
}

/// Eight `f64` that fill a cache line.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [f64; 8]);

/// Calls `$body` with the position of each set bit, lowest first.
macro_rules! for_each_bit {
    ($position:ident in $bits:expr => $body:expr) => {{
        let mut bits: u64 = $bits;
        while bits != 0 {
            let $position = bits.trailing_zeros() as usize;
            $body;
            bits &= bits - 1;
        }
    }};
}
pub(crate) use for_each_bit;
