//! `const_vector` and its encoding.
//!
//! GCC describes a vector as interleaved patterns of one to three elements. After its last element, a pattern
//! of one or two repeats it, and a pattern of three goes on by the step between the last two. Ports test the
//! encoding, so it has to be the shortest one, as in GCC.

use crate::arena::header;
use crate::{Arena, Code, Mode, Poly, Rtx};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorEncoding {
    pub patterns: usize,
    pub elements_per_pattern: usize,
}

impl VectorEncoding {
    pub fn encoded_elements(self) -> usize {
        self.patterns * self.elements_per_pattern
    }
}

impl Arena {
    pub fn vector_encoding(&self, x: Rtx) -> Option<VectorEncoding> {
        let u2 = self.u2(x) as usize;
        let encoding = VectorEncoding { patterns: u2 & 0xffff, elements_per_pattern: u2 >> 16 & 0xff };
        (self.code(x) == Code::CONST_VECTOR).then_some(encoding)
    }

    /// A vector of fixed length, from all its elements.
    pub fn const_vector(&mut self, mode: Mode, elements: &[Rtx]) -> Rtx {
        self.const_vector_encoded(mode, elements.len(), elements)
    }

    pub fn const_vector_duplicate(&mut self, mode: Mode, element: Rtx) -> Rtx {
        self.const_vector_encoded(mode, 1, &[element])
    }

    /// A vector from one, two or three elements of each of `patterns` interleaved patterns.
    pub fn const_vector_encoded(&mut self, mode: Mode, patterns: usize, encoded: &[Rtx]) -> Rtx {
        assert!(patterns > 0 && encoded.len().is_multiple_of(patterns) && !encoded.is_empty());
        let (inner, nunits) = (self.modes.info(mode).inner, self.modes.info(mode).nunits);
        let length = nunits.constant().map(|length| length.max(1) as usize);
        let given = VectorEncoding { patterns, elements_per_pattern: encoded.len() / patterns };

        // Three elements of each pattern are enough to tell two encodings of a scalable vector apart.
        let mut elements = SmallVec::<[Rtx; 64]>::from_slice(encoded);
        let known = length.unwrap_or(patterns * 3);
        elements.truncate(known);
        while elements.len() < known {
            let next = self.next_element(inner, given, &elements);
            elements.push(next);
        }
        let limit = length.map_or(given, |patterns| VectorEncoding { patterns, elements_per_pattern: 3 });
        let encoding = self.shortest_encoding(inner, &elements, limit);
        elements.truncate(length.unwrap_or(encoding.encoded_elements()));

        let u2 = (encoding.patterns | encoding.elements_per_pattern << 16) as u32;
        let header = header(Code::CONST_VECTOR, mode, u2);
        let build = |arena: &mut Arena| {
            let vector = arena.rtvec(&elements);
            arena.push(&[header, vector.0.into()])
        };
        let is_shared = encoding.encoded_elements() == 1
            && !self.modes.class(inner).is_vector()
            && [0, 1, -1].into_iter().any(|value| self.small_constant(inner, value) == elements[0]);
        if is_shared { self.share(&[header, elements[0].address()], build) } else { build(self) }
    }

    /// The element that follows `before`, which holds at least the encoded ones.
    fn next_element(&mut self, inner: Mode, encoding: VectorEncoding, before: &[Rtx]) -> Rtx {
        let last = before[before.len() - encoding.patterns];
        if encoding.elements_per_pattern < 3 {
            return last;
        }
        let next = self.step_after(inner, before[before.len() - 2 * encoding.patterns], last);
        next.map_or(last, |value| self.const_poly_int(inner, value))
    }

    /// The third integer of the series that starts with these two.
    fn step_after(&self, inner: Mode, first: Rtx, second: Rtx) -> Option<Poly> {
        let (first, second) = (self.poly_int(first)?, self.poly_int(second)?);
        let step = |a: i64, b: i64| self.modes.truncate(b.wrapping_mul(2).wrapping_sub(a), inner);
        Some(Poly(step(first.0, second.0), step(first.1, second.1)))
    }

    /// Of the encodings within `limit` that describe `elements`, the one with the fewest elements, then patterns.
    fn shortest_encoding(&self, inner: Mode, elements: &[Rtx], limit: VectorEncoding) -> VectorEncoding {
        let describes = |VectorEncoding { patterns, elements_per_pattern }| {
            (patterns * elements_per_pattern..elements.len()).all(|index| {
                let last = elements[index - patterns];
                if elements_per_pattern < 3 {
                    return self.equal(elements[index], last);
                }
                let expected = self.step_after(inner, elements[index - 2 * patterns], last);
                expected.is_some() && expected == self.poly_int(elements[index])
            })
        };
        let (mut best, mut size_to_beat) = (limit, elements.len() + 1);
        for patterns in (1..=limit.patterns).filter(|&patterns| limit.patterns.is_multiple_of(patterns)) {
            if patterns >= size_to_beat {
                break;
            }
            for elements_per_pattern in 1..=limit.elements_per_pattern {
                let encoding = VectorEncoding { patterns, elements_per_pattern };
                if encoding.encoded_elements() < size_to_beat && describes(encoding) {
                    (best, size_to_beat) = (encoding, encoding.encoded_elements());
                }
            }
        }
        best
    }
}
