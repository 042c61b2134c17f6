//! Suggests the word that the user probably meant. The runtime may link no library for this.

/// The candidate of which `name` is most likely a misspelling or an abbreviation.
pub fn nearest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let name = letters(name);
    let scored = candidates.iter().map(|&candidate| {
        let other = letters(candidate);
        let is_prefix = other.starts_with(&name) || name.starts_with(&other);
        let edits = edits(&name, &other);
        (if is_prefix { 1 } else { edits }, edits, candidate)
    });
    let near = scored.filter(|&(score, ..)| score <= name.len().div_ceil(3));
    near.min().map(|(.., nearest)| nearest)
}

/// The edit distance between two words, ignoring letter case.
pub fn distance(a: &str, b: &str) -> usize {
    edits(&letters(a), &letters(b))
}

fn letters(word: &str) -> Vec<char> {
    /// The time that [`edits`] takes grows with the square of this.
    const LONGEST: usize = 100;
    word.to_lowercase().chars().take(LONGEST).collect()
}

/// The Levenshtein distance.
fn edits(a: &[char], b: &[char]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, &from) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, &to) in b.iter().enumerate() {
            let best = (diagonal + usize::from(from != to)).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}
