//! Typed indexes, so that the compiler tells a row's index from a conversation's.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Defines an index type. It takes four bytes, and so does an `Option` of it.
macro_rules! define_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, bitcode::Encode, bitcode::Decode)]
        pub struct $name(std::num::NonZeroU32);

        impl $crate::ids::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    };
}
pub(crate) use define_id;

const PAGE: usize = 1024;

/// A list that is indexed by `I`. It grows by pages, so that growing never copies it or holds it twice.
#[derive(Debug)]
pub struct IdVec<I, T> {
    pages: Vec<Vec<T>>,
    length: usize,
    id: PhantomData<I>,
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Self { pages: Vec::new(), length: 0, id: PhantomData }
    }
}

impl<I: Id, T> IdVec<I, T> {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The index that the next item will get.
    pub fn next_id(&self) -> I {
        I::new(self.length)
    }

    #[inline]
    pub fn push(&mut self, item: T) -> I {
        if self.length.is_multiple_of(PAGE) {
            self.pages.push(Vec::with_capacity(if self.length == 0 { 8 } else { PAGE }));
        }
        self.pages[self.length / PAGE].push(item);
        self.length += 1;
        I::new(self.length - 1)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.pages.iter().flatten()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.pages.iter_mut().flatten()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + Clone + use<I, T> {
        (0..self.length).map(I::new)
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.pages[id.index() / PAGE][id.index() % PAGE]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.pages[id.index() / PAGE][id.index() % PAGE]
    }
}
