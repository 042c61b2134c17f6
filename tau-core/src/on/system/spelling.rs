//! Suggests the word that the user probably meant.

/// The candidate of which `name` is most likely a misspelling or an abbreviation.
pub fn nearest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let letters = |word: &str| word.to_lowercase().chars().take(100).collect::<Vec<_>>();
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
