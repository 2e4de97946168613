//! Sets of up to 64 things, kept as the bits of a `u64`.

/// The positions of a word's set bits, lowest first.
#[inline(always)]
pub(crate) fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then_some(word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(lowest)
    })
}

/// [`bits`] for a set of up to 128.
#[inline(always)]
pub(crate) fn wide_bits(mut word: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then_some(word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(lowest)
    })
}

/// The word whose bits are these flags, each of which is 0 or 1.
#[inline(always)]
pub(crate) fn pack(flags: &[u8; 64]) -> u64 {
    // The product has the low bits of eight bytes side by side in its top byte.
    let gather = |&eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    (0..)
        .step_by(8)
        .zip(flags.as_chunks().0)
        .fold(0, |word, (at, eight)| word | gather(eight) << at)
}

#[test]
fn flags_pack_into_their_own_bits() {
    let word = 0x8f00_13c4_0000_ff01_u64;
    assert_eq!(pack(&std::array::from_fn(|bit| (word >> bit & 1) as u8)), word);
}
