//! Text labels to positions, read from the bytes in which a container keeps them.

use std::collections::HashMap;
use std::ops::Range;

use crate::runtime::nanos;
use crate::runtime::threads::Split;
use crate::{Error, Result};

/// One row's text, as a range of a buffer. Bytes after it may be read, but do not count.
pub type Text<'a> = (&'a [u8], Range<usize>);

const HEAD: usize = 16;

/// A text's first bytes, padded with zeros, and its length.
type Key = (u128, usize);

/// Known texts, each with a position.
pub struct TextLabels<'a> {
    /// By hash, one label that has it.
    slots: Vec<(Key, &'a [u8], u16)>,
    /// For the labels that lost their slot to another.
    all: HashMap<&'a [u8], u16>,
}

const MASKS: [u128; HEAD + 1] = {
    let (mut masks, mut len) = ([u128::MAX; HEAD + 1], 0);
    while len < HEAD {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

#[inline(always)]
fn key(buffer: &[u8], range: Range<usize>) -> Option<(Key, &[u8])> {
    let text = buffer.get(range.clone())?;
    let head = buffer[range.start..].first_chunk::<HEAD>().copied().unwrap_or_else(|| padded(text));
    Some(((u128::from_le_bytes(head) & MASKS[text.len().min(HEAD)], text.len()), text))
}

#[cold]
fn padded(text: &[u8]) -> [u8; HEAD] {
    std::array::from_fn(|at| text.get(at).copied().unwrap_or(0))
}

impl<'a> TextLabels<'a> {
    /// From each text and its position.
    pub fn new(labels: &[(&'a [u8], u16)]) -> Self {
        let slots = vec![((0, usize::MAX), &[][..], 0); (8 * labels.len()).next_power_of_two().max(256)];
        let mut this = Self { slots, all: labels.iter().copied().collect() };
        for &(text, position) in labels {
            let key = (u128::from_le_bytes(padded(text)), text.len());
            let slot = this.slot(key, text);
            this.slots[slot] = (key, text, position);
        }
        this
    }

    #[inline(always)]
    fn slot(&self, (head, len): Key, text: &[u8]) -> usize {
        let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mut hash = mix((head >> 64) as u64, head as u64);
        if len > HEAD {
            let words = text[HEAD..].as_chunks::<8>().0.iter().chain(text.last_chunk());
            hash = words.fold(hash, |hash, word| mix(hash, u64::from_le_bytes(*word)));
        }
        (hash >> 44) as usize & (self.slots.len() - 1)
    }

    /// `None` if the text is not known.
    #[inline(always)]
    pub fn position(&self, (buffer, range): Text) -> Option<u16> {
        let (key, text) = key(buffer, range)?;
        let (known, whole, position) = self.slots[self.slot(key, text)];
        if known == key && (key.1 <= HEAD || whole == text) { Some(position) } else { self.search(text) }
    }

    #[cold]
    fn search(&self, text: &[u8]) -> Option<u16> {
        self.all.get(text).copied()
    }
}

/// Writes each row's position to `out`, or refuses the first row that has none.
pub fn encode_rows(position: impl Fn(usize) -> Option<u16> + Sync, out: &mut [u16]) -> Result<()> {
    let fill = |rows: Range<usize>, out: &mut [u16]| {
        for (row, out) in rows.zip(out) {
            let Some(position) = position(row) else { return Err(Error::Label { row }) };
            *out = position;
        }
        Ok(())
    };
    Split::new(out.len(), nanos::STEP, 1).fill(out, 1, fill).map(drop)
}
