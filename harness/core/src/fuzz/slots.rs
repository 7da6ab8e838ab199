//! The inputs of the `recog` and `asm` targets: a byte for the flags, and then a slot of bytes for each insn.
//!
//! Running an input costs libFuzzer as much as ten insns do, so an input is a batch. libFuzzer's own mutations
//! would change one insn of it, and leave the others to be checked again.

use crate::generate::Stream;

const SLOT_BYTES: usize = 32;
/// The bytes of a slot that choose the pattern, if the insn is made from one.
const PATTERN_BYTES: std::ops::Range<usize> = 2..4;
/// Insns of one pattern in a row are checked several times as fast, so a slot takes a new one only once in so many.
const SLOTS_PER_PATTERN: u8 = 16;
/// With the first byte, these fit libFuzzer's default limit of 4,096 bytes.
const MAX_SLOTS: usize = 127;

/// The bytes of each insn; there is at least one. An insn that needs more than its slot reads on into the next.
pub(super) fn slots(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let bytes = input.get(1..).unwrap_or_default();
    (0..bytes.len().max(1)).step_by(SLOT_BYTES).take(MAX_SLOTS).map(|start| &bytes[start..])
}

/// Fills `buffer` up from its first `size` bytes, and changes every insn. Returns the new size.
pub fn mutate_slots(buffer: &mut [u8], size: usize, seed: u32) -> usize {
    let full = buffer.len().min(1 + MAX_SLOTS * SLOT_BYTES);
    let (stream, Some((flags, slots))) = (&mut Stream::new(seed.into()), buffer[..full].split_first_mut())
    else {
        return 0;
    };
    if size == 0 || stream.word().is_multiple_of(8) {
        *flags = stream.word() as u8;
    }
    let mut pattern = stream.bytes::<SLOT_BYTES>();
    for (slot, end) in slots.chunks_mut(SLOT_BYTES).zip((1 + SLOT_BYTES..).step_by(SLOT_BYTES)) {
        let ([kind, place, other_place, turn, ..], mut fresh) =
            (stream.bytes::<8>(), stream.bytes::<SLOT_BYTES>());
        if turn.is_multiple_of(SLOTS_PER_PATTERN) {
            pattern = fresh;
        }
        fresh[PATTERN_BYTES].copy_from_slice(&pattern[PATTERN_BYTES]);
        // The first bytes choose the pattern and every insn reads them; the last ones few do.
        let start = usize::from(place.min(other_place)) * slot.len() / 512;
        let changed = match kind % 8 {
            _ if end > size => 0..slot.len(),
            0 => 0..slot.len(),
            1..=4 => start..slot.len(),
            _ => start..slot.len().min(start + 3),
        };
        slot[changed.clone()].copy_from_slice(&fresh[changed]);
    }
    full
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mutation_fills_the_input_and_changes_every_slot() {
        let mut input = [0; 4096];
        let size = mutate_slots(&mut input, 0, 1);
        assert_eq!(slots(&input[..size]).count(), MAX_SLOTS);
        let parent = input;
        assert_eq!(mutate_slots(&mut input, size, 2), size);
        let pairs = slots(&parent[..size]).zip(slots(&input[..size]));
        let (changed, related): (Vec<_>, Vec<_>) =
            pairs.map(|(old, new)| (old[..SLOT_BYTES] != new[..SLOT_BYTES], old[0] == new[0])).unzip();
        assert!(changed.iter().all(|&is| is));
        assert!(related.iter().filter(|&&is| is).count() > MAX_SLOTS / 2);
        assert_eq!((mutate_slots(&mut [], 0, 3), mutate_slots(&mut [0; 40], 40, 3)), (0, 40));
        assert_eq!(slots(&[]).count(), 1);
    }
}
