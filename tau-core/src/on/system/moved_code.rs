//! Rewrites the first x86-64 instructions of a function to run at another address. It knows those that functions begin
//! with, and refuses all others.

/// The length of a jump.
pub const JUMP: usize = 5;

/// A jump at `from`, if it can reach `to`.
pub fn jump(from: usize, to: usize) -> Option<[u8; JUMP]> {
    let [a, b, c, d] = distance(from + JUMP, to)?;
    Some([0xe9, a, b, c, d])
}

fn distance(from: usize, to: usize) -> Option<[u8; 4]> {
    i32::try_from(to.wrapping_sub(from).cast_signed()).ok().map(i32::to_le_bytes)
}

/// Code for the address `to` that does what `function` does at `from`, without using its first [`JUMP`] bytes.
pub fn first_instructions(function: &[u8], from: usize, to: usize) -> Option<Vec<u8>> {
    let (mut code, mut at) = (Vec::new(), 0);
    while at < JUMP {
        if at > 0 && may_be_jumped_to(function, at) {
            return None;
        }
        let (length, form) = decode(function.get(at..)?)?;
        let (bytes, end) = (function.get(at..at + length)?, from + at + length);
        let target = |field: &[u8]| end.wrapping_add_signed(signed(field));
        let start = code.len();
        let (field, target) = match form {
            Form::Plain => (code.extend(bytes), (None, 0)).1,
            Form::Relative(field) => {
                (code.extend(bytes), (Some(field), target(&bytes[field..field + 4]))).1
            }
            Form::Call => return None,
            Form::ShortJump => {
                code.extend(if bytes[0] == 0xeb {
                    vec![0xe9]
                } else {
                    vec![0x0f, bytes[0] + 0x10]
                });
                let field = code.len() - start;
                code.extend([0; 4]);
                (Some(field), target(&bytes[1..]))
            }
        };
        if let Some(field) = field {
            let new = distance(to + code.len(), target)?;
            code[start + field..][..4].copy_from_slice(&new);
        }
        at += length;
        if matches!(bytes, [0xc3] | [0xeb, _]) && function.len() == JUMP {
            break;
        }
    }
    code.extend(jump(to + code.len(), from + at)?);
    Some(code)
}

fn signed(field: &[u8]) -> isize {
    match *field {
        [byte] => byte.cast_signed().into(),
        _ => field.try_into().map_or(0, i32::from_le_bytes) as isize,
    }
}

/// Whether a function may jump to this offset. From its first unknown instruction on, any byte is taken to begin one.
fn may_be_jumped_to(function: &[u8], offset: usize) -> bool {
    let next = |&at: &usize| Some(at + decode(function.get(at..)?)?.0);
    let known =
        Vec::from_iter(std::iter::successors(Some(0), next).filter(|&at| at < function.len()));
    let unknown = known.last().map_or(0, |last| last + 1)..function.len();
    known.into_iter().chain(unknown).any(|at| {
        let field = match function[at..] {
            [0x70..=0x7f | 0xeb, ..] => at + 1..at + 2,
            [0xe9, ..] => at + 1..at + 5,
            [0x0f, 0x80..=0x8f, ..] => at + 2..at + 6,
            _ => return false,
        };
        function
            .get(field.clone())
            .is_some_and(|it| field.end.wrapping_add_signed(signed(it)) == offset)
    })
}

enum Form {
    Plain,
    /// The four bytes at this offset are a distance from the instruction's end.
    Relative(usize),
    /// The second of its two bytes is.
    ShortJump,
    /// It cannot be moved, since no unwinder would know the place that it returns to.
    Call,
}

/// The length and form of the instruction at the start of `code`.
fn decode(code: &[u8]) -> Option<(usize, Form)> {
    let prefixes = usize::from(matches!(code.first()?, 0x64 | 0xf3));
    let rex = code.get(prefixes).copied().filter(|byte| byte & 0xf0 == 0x40);
    let at = prefixes + usize::from(rex.is_some());
    // The length of the operation's code, and of the constant after the operand.
    let (operation, constant) = match *code.get(at..)? {
        [0x50..=0x5f | 0x90 | 0xc3 | 0xc9, ..] => return Some((at + 1, Form::Plain)),
        [0xb8..=0xbf, ..] => {
            return Some((at + if rex >= Some(0x48) { 9 } else { 5 }, Form::Plain));
        }
        [0xa8, ..] => return Some((at + 2, Form::Plain)),
        [0x70..=0x7f | 0xeb, ..] if at == 0 => return Some((2, Form::ShortJump)),
        [0xe8, ..] => return Some((at + 5, Form::Call)),
        [0xe9, ..] => return Some((at + 5, Form::Relative(at + 1))),
        [0x0f, 0x80..=0x8f, ..] => return Some((at + 6, Form::Relative(at + 2))),
        [byte @ 0..=0x3f, ..] if byte & 7 < 4 => (1, 0),
        [0x63 | 0x84..=0x8b | 0x8d, ..] => (1, 0),
        [0x80 | 0x83 | 0xc1, ..] => (1, 1),
        [0x81 | 0xc7, ..] => (1, 4),
        // Of these, only `test` has a constant.
        [0xf6, operand, ..] => (1, usize::from(operand & 0x30 == 0)),
        [0xf7, operand, ..] => (1, 4 * usize::from(operand & 0x30 == 0)),
        [0x0f, 0x1e | 0x1f | 0x40..=0x4f | 0xaf | 0xb6 | 0xb7, ..] => (2, 0),
        _ => return None,
    };
    let (operand, rest) = (*code.get(at + operation)?, at + operation + 1);
    let (extra, form) = match (operand >> 6, operand & 7) {
        (3, _) => (0, Form::Plain),
        (0, 5) => (4, Form::Relative(rest)),
        (0, 4) => (if code.get(rest)? & 7 == 5 { 5 } else { 1 }, Form::Plain),
        (mode, base) => (usize::from(base == 4) + [0, 1, 4][usize::from(mode)], Form::Plain),
    };
    Some((rest + extra + constant, form))
}

#[test]
fn moved_instructions_keep_their_targets_and_unknown_ones_are_refused() {
    let moved = |function: &[u8]| first_instructions(function, 0x2000, 0x1000);
    // test rdi, rdi; je +0x10
    assert_eq!(
        moved(&[0x48, 0x85, 0xff, 0x74, 0x10, 0xc3]).unwrap(),
        [0x48, 0x85, 0xff, 0x0f, 0x84, 0x0c, 0x10, 0, 0, 0xe9, 0xf7, 0x0f, 0, 0]
    );
    // push rbx; cmp byte [rip + 0x20], 1
    assert_eq!(
        moved(&[0x53, 0x80, 0x3d, 0x20, 0, 0, 0, 1, 0xc3]).unwrap(),
        [0x53, 0x80, 0x3d, 0x20, 0x10, 0, 0, 1, 0xe9, 0xfb, 0x0f, 0, 0]
    );
    // endbr64; mov rax, fs:[0]
    let plain = [0xf3, 0x0f, 0x1e, 0xfa, 0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0];
    assert_eq!(moved(&plain).unwrap()[..13], plain);
    // test sil, 7; mul rdx
    let tests = [0x40, 0xf6, 0xc6, 0x07, 0x48, 0xf7, 0xe2, 0xc3];
    assert_eq!(moved(&tests).unwrap()[..8], [0x40, 0xf6, 0xc6, 0x07, 0x48, 0xf7, 0xe2, 0xe9]);
    // A function that is too short, one that begins with a call, and one whose loop begins in its first bytes.
    let looping = [0x31, 0xc0, 0x48, 0x83, 0xc0, 1, 0x75, 0xfa, 0xc3];
    assert_eq!([&[0xc3][..], &[0x50, 0xe8, 0, 0, 0, 0], &looping].map(moved), [None, None, None]);
}
