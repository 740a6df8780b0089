//! Buffers that input can make large: refused, not fatal, when they do not fit.

use std::cell::Cell;

use crate::{Error, Result};

pub(crate) fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    // glibc keeps small blocks at hand for `malloc`, but not for `calloc`.
    if len <= 1024 / size_of::<T>() {
        return collect(std::iter::repeat_with(T::zeroed).take(len));
    }
    let buffer = bytemuck::try_zeroed_vec::<T>(len).map_err(|()| refusal::<T>(len))?;
    #[cfg(target_os = "linux")]
    if let bytes @ 0x40_0000.. = size_of_val(&buffer[..]) {
        let start = buffer.as_ptr().cast::<u8>();
        let skip = start.align_offset(1 << 16);
        // SAFETY: the range lies inside the buffer, and the advice changes no contents. Without
        // huge pages, faulting the buffer in takes longer than most samplers take to fill it.
        unsafe {
            libc::madvise(start.add(skip).cast_mut().cast(), bytes - skip, libc::MADV_HUGEPAGE);
        }
    }
    leave_room(size_of_val(&buffer[..])).map(|()| buffer)
}

/// Small allocations abort if they fail, so a buffer counts as failed unless it leaves room for some.
/// Many short buffers use up that room as one long one does, so their sizes add up to the next check.
fn leave_room(taken: usize) -> Result<()> {
    const ROOM: usize = 1 << 20;
    thread_local!(static UNCHECKED: Cell<usize> = const { Cell::new(0) });
    let mut unchecked = UNCHECKED.get() + taken;
    if unchecked >= ROOM / 2 {
        let mut room = Vec::<u8>::new();
        room.try_reserve(ROOM).map_err(|_| refusal::<u8>(unchecked + ROOM))?;
        std::hint::black_box(room);
        unchecked = 0;
    }
    UNCHECKED.set(unchecked);
    Ok(())
}

fn refusal<T>(len: usize) -> Error {
    Error::Memory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// Makes room for `more` items.
#[inline(always)]
pub(crate) fn reserve<T>(buffer: &mut Vec<T>, more: usize) -> Result<()> {
    if buffer.capacity() - buffer.len() < more { grow(buffer, more) } else { Ok(()) }
}

#[inline(never)]
fn grow<T>(buffer: &mut Vec<T>, more: usize) -> Result<()> {
    buffer.try_reserve(more).map_err(|_| refusal::<T>(buffer.len().saturating_add(more)))?;
    leave_room(buffer.capacity() * size_of::<T>())
}

pub(crate) fn with_room<T>(len: usize) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, len).map(|()| buffer)
}

pub(crate) fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut buffer = with_room(len)?;
    buffer.resize(len, value);
    Ok(buffer)
}

#[inline(always)]
pub(crate) fn push<T>(buffer: &mut Vec<T>, item: T) -> Result<()> {
    reserve(buffer, 1).map(|()| buffer.push(item))
}

pub(crate) fn collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut items = items.into_iter();
    let mut buffer = with_room(items.size_hint().0)?;
    if items.size_hint().1 == Some(items.size_hint().0) {
        buffer.extend(items);
    } else {
        items.try_for_each(|item| push(&mut buffer, item))?;
    }
    Ok(buffer)
}

/// Cuts `buffer` into consecutive pieces of the given lengths.
pub(crate) fn pieces<T>(mut buffer: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    let cut = |len| buffer.split_off_mut(..len).expect("the pieces fit the buffer");
    lengths.into_iter().map(cut).collect()
}
