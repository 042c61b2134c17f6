//! Expression templates: `b.term() + c.term() + d.term()` is a type that computes a cell at a time.
//!
//! The type's own name would be unreadable, so its timers are named after the formula.

use std::ops::{Add, Sub};

use tau::scope;

use crate::field::{Field, Real};

pub trait Expression: Copy {
    type Value: Real;

    fn at(self, cell: usize) -> Self::Value;

    /// The formula, with the next of `letters` for each field.
    fn text(letters: &mut impl Iterator<Item = char>) -> String;
}

/// An expression that operators can combine with others.
#[derive(Clone, Copy)]
pub struct Formula<E>(E);

impl<E: Expression> Formula<E> {
    /// Such as `((B+C)+D)`.
    pub fn text() -> String {
        E::text(&mut ('B'..='Z'))
    }

    /// Computes the cells from `first` on.
    pub fn evaluate(self, first: usize, out: &mut [E::Value]) {
        scope!(|| Self::text(), group = PETE);
        out.iter_mut().zip(first..).for_each(|(out, cell)| *out = self.0.at(cell));
    }
}

impl<T: Real, const D: usize> Field<T, D> {
    pub fn term(&self) -> Formula<&[T]> {
        Formula(&self.cells)
    }
}

impl<T: Real> Expression for &[T] {
    type Value = T;

    fn at(self, cell: usize) -> T {
        self[cell]
    }

    fn text(letters: &mut impl Iterator<Item = char>) -> String {
        letters.next().unwrap_or('?').to_string()
    }
}

macro_rules! operator {
    ($node:ident, $operator:ident, $method:ident, $sign:tt) => {
        #[derive(Clone, Copy)]
        pub struct $node<L, R>(L, R);

        impl<L: Expression, R: Expression<Value = L::Value>> Expression for $node<L, R> {
            type Value = L::Value;

            fn at(self, cell: usize) -> L::Value {
                self.0.at(cell) $sign self.1.at(cell)
            }

            fn text(letters: &mut impl Iterator<Item = char>) -> String {
                format!("({}{}{})", L::text(letters), stringify!($sign), R::text(letters))
            }
        }

        impl<L, R> $operator<Formula<R>> for Formula<L> {
            type Output = Formula<$node<L, R>>;

            fn $method(self, right: Formula<R>) -> Self::Output {
                Formula($node(self.0, right.0))
            }
        }
    };
}

operator!(Sum, Add, add, +);
operator!(Difference, Sub, sub, -);
