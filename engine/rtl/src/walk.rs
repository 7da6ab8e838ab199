//! Whole expressions: their parts, equality and replacement.

use crate::{Arena, Code, Rtx};
use smallvec::SmallVec;

impl Arena {
    /// The operands and vector elements of `x`, in order. Labels that it refers to are not among them.
    pub fn children(&self, x: Rtx) -> impl Iterator<Item = Rtx> {
        let fields = self.format(x).iter().enumerate();
        let words = fields.flat_map(move |(index, letter)| match letter {
            b'e' => std::slice::from_ref(&self.words[x.word_index() + 1 + index]),
            b'E' | b'V' => self.vec_words(self.xvec(x, index)),
            _ => &[],
        });
        words.map(|&word| Rtx::from_address(word))
    }

    /// Appends `x` and all below it in preorder. A `const_vector` counts as a leaf.
    pub fn preorder(&self, x: Rtx, nodes: &mut Vec<Rtx>) {
        nodes.push(x);
        if self.code(x) != Code::CONST_VECTOR {
            self.children(x).for_each(|child| self.preorder(child, nodes));
        }
    }

    /// Whether both mean the same, as `rtx_equal_p` decides: flags and annotations do not count, and each
    /// `scratch` differs from every other.
    pub fn equal(&self, a: Rtx, b: Rtx) -> bool {
        if a == b {
            return true;
        }
        let code = self.code(a);
        if a.is_null() || code != self.code(b) || self.mode(a) != self.mode(b) {
            return false;
        }
        let address_space = |mem| self.mem_attrs(mem).map_or(0, |attrs| attrs.address_space);
        match code {
            Code::REG => return self.regno(a) == self.regno(b),
            Code::LABEL_REF | Code::SYMBOL_REF => return self.field(a, 0) == self.field(b, 0),
            Code::MEM if address_space(a) != address_space(b) => return false,
            Code::CONST_VECTOR if self.u2(a) != self.u2(b) => return false,
            Code::SCRATCH | Code::VALUE | Code::DEBUG_EXPR => return false,
            Code::CONST_INT | Code::CONST_WIDE_INT | Code::CONST_DOUBLE | Code::CONST_FIXED => return false,
            Code::CONST_POLY_INT => return self.poly_int(a) == self.poly_int(b),
            _ => {}
        }
        self.format(a).iter().enumerate().all(|(index, letter)| match letter {
            b'e' => self.equal(self.xexp(a, index), self.xexp(b, index)),
            b'E' | b'V' => {
                self.xveclen(a, index) == self.xveclen(b, index)
                    && self.elements(a, index).zip(self.elements(b, index)).all(|(a, b)| self.equal(a, b))
            }
            b'i' | b'n' | b'p' => self.field(a, index) as u32 == self.field(b, index) as u32,
            b'w' | b's' | b'S' => self.field(a, index) == self.field(b, index),
            _ => true,
        })
    }

    /// A copy of `x` whose children are what `map` makes of them; `x` itself if it changes none.
    /// A `const_vector` counts as a leaf.
    pub fn map_children(&mut self, x: Rtx, mut map: impl FnMut(&mut Arena, Rtx) -> Rtx) -> Rtx {
        if self.code(x) == Code::CONST_VECTOR {
            return x;
        }
        let mut result = x;
        for index in 0..self.format(x).len() {
            let word = match self.format(x)[index] {
                b'e' => map(self, self.xexp(x, index)).address(),
                b'E' | b'V' => {
                    let old: SmallVec<[Rtx; 16]> = self.elements(x, index).collect();
                    let new: SmallVec<[Rtx; 16]> = old.iter().map(|&element| map(self, element)).collect();
                    if old == new { continue } else { self.rtvec(&new).0.into() }
                }
                _ => continue,
            };
            if word != self.field(x, index) {
                if result == x {
                    result = self.shallow_copy(x);
                }
                self.set_field(result, index, word);
            }
        }
        result
    }

    /// A copy of `x` with `new` in every place where the node `old` is.
    pub fn replace(&mut self, x: Rtx, old: Rtx, new: Rtx) -> Rtx {
        if x == old { new } else { self.map_children(x, |arena, child| arena.replace(child, old, new)) }
    }

    /// A copy of `x` with `new` at one position of [`Arena::preorder`].
    pub fn replace_at(&mut self, x: Rtx, position: usize, new: Rtx) -> Rtx {
        fn visit(arena: &mut Arena, x: Rtx, to_go: &mut isize, new: Rtx) -> Rtx {
            *to_go -= 1;
            match *to_go {
                -1 => new,
                ..-1 => x,
                _ => arena.map_children(x, |arena, child| visit(arena, child, to_go, new)),
            }
        }
        visit(self, x, &mut (position as isize), new)
    }
}
