//! Finds the world ranks of a group's members without searching the whole world for each.
//!
//! Open MPI translates a rank by comparing it with every member of the other group, so translating
//! all ranks at once takes quadratic time. But groups nearly always follow the world's order, often
//! with a fixed stride. So the next members are looked for among a few likely ranks first.

use std::ffi::c_int;
use std::ops::Range;

/// How many ranks are guessed at once.
const BLOCK: c_int = 32;
/// A search that fails is repeated among this many times as many ranks.
const WIDENING: c_int = 8;

/// The search is given up once it may have compared this many times as many ranks as the world has.
const MOST_PASSES: i64 = 256;

/// The world ranks of a group of `size` members, negative for those that are not in the world. It is `None`
/// for a large group with no such order. That depends only on the group, so all processes agree on it.
///
/// `look_up` translates some members into indexes of a list of world ranks, or of the whole world.
/// It gives a negative number for a member that is not there.
pub fn world_ranks(
    size: c_int,
    world_size: c_int,
    mut look_up: impl FnMut(Range<c_int>, Option<&[c_int]>) -> Option<Vec<c_int>>,
) -> Option<Vec<c_int>> {
    let mut found = Vec::<c_int>::with_capacity(size.try_into().ok()?);
    let mut allowance = MOST_PASSES * i64::from(world_size);
    let mut look_up = |members: Range<c_int>, among: Option<&[c_int]>| {
        allowance -= members.len() as i64 * among.map_or(world_size.into(), |it| it.len() as i64);
        (allowance >= 0).then(|| look_up(members, among))?
    };
    while found.len() < size as usize {
        let next = |count: c_int| found.len() as c_int..size.min(found.len() as c_int + count);
        // Looks for the next members among `width` ranks that follow the latest by `stride`.
        let mut guess = |members: c_int, stride: c_int, width: c_int| {
            let step =
                |rank: &c_int| rank.checked_add(stride).filter(|r| (0..world_size).contains(r));
            let likely = std::iter::successors(step(found.last()?), step).take(width as usize);
            let likely = Some(likely.collect::<Vec<_>>()).filter(|it| !it.is_empty())?;
            let indexes = look_up(next(members), Some(&likely))?.into_iter();
            let ranks =
                indexes.map_while(|index| likely.get(usize::try_from(index).ok()?).copied());
            Some(ranks.collect::<Vec<_>>()).filter(|ranks| !ranks.is_empty())
        };
        let guessed = match found[found.len().saturating_sub(3)..] {
            [first, second, third] if first.min(second).min(third) >= 0 => {
                let stride = third - second;
                let widths =
                    std::iter::successors(Some(BLOCK), |width| width.checked_mul(WIDENING));
                let mut widths = widths.take_while(|&width| width <= world_size / WIDENING);
                let in_stride = (second - first == stride).then(|| guess(BLOCK, stride, BLOCK));
                in_stride.flatten().or_else(|| widths.find_map(|w| guess(1, stride.signum(), w)))
            }
            _ => None,
        };
        let ranks = guessed.or_else(|| look_up(next(1), None))?;
        found.extend(ranks);
    }
    Some(found)
}
