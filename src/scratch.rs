//! Short-lived arrays with an element for each argument of a launch.

use std::mem::MaybeUninit;

/// Up to this many arguments of up to eight bytes need no allocation.
pub const INLINE_ARGUMENTS: usize = 64;
/// Zeroing a fixed length takes no loop and no call.
const USUAL_ARGUMENTS: usize = 16;

pub struct Scratch<T> {
    inline: [MaybeUninit<T>; INLINE_ARGUMENTS],
    spilled: Vec<T>,
}

impl<T: Copy + Default> Scratch<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            inline: [const { MaybeUninit::uninit() }; INLINE_ARGUMENTS],
            spilled: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn zeroed(&mut self, len: usize) -> &mut [T] {
        if len > USUAL_ARGUMENTS {
            return self.zeroed_long(len);
        }
        &mut self.inline[..USUAL_ARGUMENTS].write_copy_of_slice(&[T::default(); USUAL_ARGUMENTS])
            [..len]
    }

    /// An element for each of `items`, all initialized, for C code to read.
    #[inline(always)]
    pub fn mapped<U>(&mut self, items: &[U], element: impl Fn(&U) -> T) -> &mut [MaybeUninit<T>] {
        if items.len() > INLINE_ARGUMENTS {
            self.spilled = Vec::with_capacity(items.len());
        }
        let room = self.inline.get_mut(..items.len());
        let room = room.unwrap_or_else(|| &mut self.spilled.spare_capacity_mut()[..items.len()]);
        room.iter_mut()
            .zip(items)
            .for_each(|(place, item)| _ = place.write(element(item)));
        room
    }

    #[cold]
    fn zeroed_long(&mut self, len: usize) -> &mut [T] {
        if len <= INLINE_ARGUMENTS {
            return &mut self
                .inline
                .write_copy_of_slice(&[T::default(); INLINE_ARGUMENTS])[..len];
        }
        self.spilled = vec![T::default(); len];
        &mut self.spilled
    }
}
