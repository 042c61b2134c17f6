//! Finds the instruction whose time a sample of a clock stands for.
//!
//! An x86-64 processor finishes the instruction that it is waiting for before it takes an interrupt, so a sample
//! has the address of the next one. In optimised code that is often of another line or inlined function, which would get
//! the whole time of a cache miss or a division.

use std::collections::HashMap;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};

/// For the instructions of one function that only one other leads to, that other. All are offsets from its start.
#[derive(Default)]
pub struct Predecessors(Vec<(u32, u32)>);

impl Predecessors {
    /// `code` is a whole x86-64 function.
    pub fn of(code: &[u8]) -> Self {
        // `None` stands for several, or for the function's callers.
        let mut all = HashMap::from([(0, None)]);
        for instruction in Decoder::new(64, code, DecoderOptions::NONE) {
            if instruction.is_invalid() {
                return Self::default();
            }
            let at = instruction.ip();
            let is_padding = instruction.mnemonic() == Mnemonic::Nop && !all.contains_key(&at);
            for next in successors(&instruction).filter(|_| !is_padding) {
                all.entry(next).and_modify(|one| *one = None).or_insert(Some(at));
            }
        }
        let inside = all.into_iter().filter(|&(at, _)| at < code.len() as u64);
        let mut pairs =
            Vec::from_iter(inside.filter_map(|(at, one)| Some((at as u32, one? as u32))));
        pairs.sort_unstable();
        Self(pairs)
    }

    /// The instruction that ran before the one at `offset`, if only one can have.
    pub fn get(&self, offset: u32) -> Option<u32> {
        Some(self.0[self.0.binary_search_by_key(&offset, |pair| pair.0).ok()?].1)
    }
}

/// Where a thread can be interrupted after this instruction, leaving out the targets of indirect jumps.
fn successors(instruction: &Instruction) -> impl Iterator<Item = u64> {
    use Mnemonic::{Int3, Jmp, Ret, Ud2};
    let goes_on = !matches!(instruction.mnemonic(), Jmp | Ret | Ud2 | Int3);
    let jumps = instruction.op0_kind() == OpKind::NearBranch64;
    // A string instruction is interrupted between its repetitions.
    let repeats = instruction.is_string_instruction()
        && (instruction.has_rep_prefix() || instruction.has_repne_prefix());
    [
        goes_on.then(|| instruction.next_ip()),
        jumps.then(|| instruction.near_branch64()),
        repeats.then(|| instruction.ip()),
    ]
    .into_iter()
    .flatten()
}

#[test]
fn an_instruction_has_a_predecessor_if_only_one_leads_to_it() {
    let code: [(&[u8], Option<u32>); 11] = [
        (b"\x31\xc0", None),          //  0: xor eax, eax
        (b"\x48\x8b\x3f", None),      //  2: mov rdi, [rdi]
        (b"\x48\x85\xff", Some(2)),   //  5: test rdi, rdi
        (b"\x74\x04", Some(5)),       //  8: jz 14
        (b"\xeb\xf6", Some(8)),       // 10: jmp 2
        (b"\x66\x90", None),          // 12: nop
        (b"\xe8\0\x01\0\0", Some(8)), // 14: call another function
        (b"\x31\xc9", Some(14)),      // 19: xor ecx, ecx
        (b"\xf3\xa4", None),          // 21: rep movsb
        (b"\xc3", Some(21)),          // 23: ret
        (b"\xeb\xe6", None),          // 24: jmp 0
    ];
    let (found, mut at) = (Predecessors::of(&code.map(|it| it.0).concat()), 0);
    for (bytes, expected) in code {
        assert_eq!(found.get(at), expected, "at {at}");
        at += bytes.len() as u32;
    }
    assert_eq!(Predecessors::of(b"\x31\xc0\x31\xc0\x06").get(2), None, "it is not all code");
}
