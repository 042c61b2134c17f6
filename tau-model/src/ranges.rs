//! Lists of numbers in the form `0-3,8`.

use std::fmt;

/// Shows numbers in their own order, with rising runs joined: `0-3,8`. It does not allocate.
pub struct Ranges<I>(pub I);

impl<I: Iterator<Item = u32> + Clone> fmt::Display for Ranges<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut numbers = self.0.clone().peekable();
        while let Some(first) = numbers.next() {
            let mut last = first;
            while let Some(next) = numbers.next_if(|&next| Some(next) == last.checked_add(1)) {
                last = next;
            }
            if last == first { write!(f, "{first}") } else { write!(f, "{first}-{last}") }?;
            if numbers.peek().is_some() {
                f.write_str(",")?;
            }
        }
        Ok(())
    }
}
