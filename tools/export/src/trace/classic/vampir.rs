//! The text format of early Vampir, once called PARvis.

use std::io;

use tau_model::{Message, Run};

use super::header::Header;
use crate::trace::Output;
use tau_trace::Input;
use tau_trace::tau::{Class, unpack};

/// The header names every processor up to the highest, used or not.
const MOST_CPUS: u64 = 1 << 20;

/// What the format's processors stand for.
#[derive(Clone, Copy, PartialEq)]
enum Cpus {
    Nodes,
    Threads,
}

/// How many processors each node has.
fn cpus_of_nodes(header: &Header, cpus: Cpus) -> io::Result<Vec<u64>> {
    let too_many = || io::Error::other(format!("this format holds up to {MOST_CPUS} processors"));
    if header.nodes() > MOST_CPUS {
        return Err(too_many());
    }
    let mut counts = vec![1; header.nodes() as usize];
    for &(node, thread) in header.trace.places.iter().filter(|_| cpus == Cpus::Threads) {
        counts[node as usize] = counts[node as usize].max(u64::from(thread) + 1);
    }
    if counts.iter().sum::<u64>() > MOST_CPUS { Err(too_many()) } else { Ok(counts) }
}

fn write_header(header: &Header, cpus: Cpus, counts: &[u64], out: &mut Output) {
    write!(out, "CLKPERIOD 1.0E-06\nNCPUS");
    if cpus == Cpus::Nodes {
        write!(out, " {}", counts.len());
    } else {
        counts.iter().for_each(|count| write!(out, " {count}"));
        write!(out, "\nCPUNAMES");
        (0..counts.len()).for_each(|node| write!(out, " \"Node {node}\""));
    }
    writeln!(out, "\nC CREATION PROGRAM tau_convert -pv\nC CREATION DATE {}", header.date);
    writeln!(out, "C NUMBER RECORDS {}", header.records);
    writeln!(out, "C FIRST TIMESTAMP {}\nC LAST TIMESTAMP {}\nC", header.first, header.last);
    for (number, definition) in header.occurring() {
        writeln!(out, "SYMBOL {} {number} {}", definition.group, definition.quoted());
    }
    for cpu in 1..=counts.iter().sum() {
        writeln!(out, "0 EXCHANGE ON CPUID {cpu} DOWNTO IDLE -99 CLUSTER 1");
    }
}

/// A processor for each thread.
pub fn vampir(input: &Input, out: &mut Output) -> io::Result<Run> {
    write(input, Cpus::Threads, out)
}

/// A processor for each node.
pub fn pv(input: &Input, out: &mut Output) -> io::Result<Run> {
    write(input, Cpus::Nodes, out)
}

fn write(input: &Input, cpus: Cpus, out: &mut Output) -> io::Result<Run> {
    let header = Header::of(input)?;
    let counts = cpus_of_nodes(&header, cpus)?;
    write_header(&header, cpus, &counts, out);
    let first_cpus: Vec<u64> =
        counts.iter().scan(1, |next, count| Some(std::mem::replace(next, *next + count))).collect();
    let cpu_of = header.for_places(|node, thread| {
        first_cpus[node as usize] + if cpus == Cpus::Threads { u64::from(thread) } else { 0 }
    });
    let classes = header.for_definitions(|_, definition| definition.class());
    let states = header.for_definitions(|number, d| format!("{} {number} CLUSTER 1\n", d.group));
    let mut stacks = header.for_places(|_, _| Vec::new());
    let first = header.first;
    header.write_records(out, |out, stream, record| {
        let (time, cpu) = ((record.time / 1000).saturating_sub(first), cpu_of[stream]);
        let (position, stack) = (record.position as usize, &mut stacks[stream]);
        match classes[position] {
            Class::Timer | Class::Flush if record.parameter.unsigned_abs() == 1 => {
                let enters = record.parameter == 1;
                if enters {
                    stack.push(position);
                } else {
                    stack.pop();
                }
                out.number(time).put(" EXCHANGE ON CPUID ").number(cpu);
                out.put(if enters { " DOWNTO " } else { " UPTO " });
                out.put(stack.last().map_or("IDLE -99 CLUSTER 1\n", |&open| &states[open]));
            }
            class @ (Class::Send | Class::Recv) => {
                let Message { peer, tag, bytes, .. } = unpack(record.parameter);
                match (first_cpus.get(peer as usize), class) {
                    (Some(to), Class::Send) => {
                        writeln!(out, "{time} SENDMSG {tag} FROM {cpu} TO {to} LEN {bytes}")
                    }
                    (Some(from), _) => {
                        writeln!(out, "{time} RECVMSG {tag} BY {cpu} FROM {from} LEN {bytes}")
                    }
                    (None, _) => {}
                }
            }
            _ => {}
        }
    })
}
