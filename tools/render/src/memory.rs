//! The report on the heap as text.

use std::io::{self, Write};

use tau_analysis::memory::{Figures, Memory, Order, Process, Trend};
use tau_analysis::{share, uncertainty};
use tau_text::{Column, Table, count, line, percent, plural, time};

/// The most processes whose history is drawn, and the width of a drawing.
const PROCESSES: usize = 8;
const STEPS: usize = 40;

fn size(bytes: u64) -> String {
    tau_text::bytes(bytes as f64)
}

/// A change in size, with its sign.
pub(crate) fn growth(bytes: i128) -> String {
    format!("{}{}", if bytes < 0 { '-' } else { '+' }, tau_text::bytes(bytes.unsigned_abs() as f64))
}

/// Writes the report for people, in `width` columns if that is given.
pub fn write_text(memory: &Memory, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    memory.partial.iter().try_for_each(|partial| line(out, &partial.sentence()))?;
    let heap = (memory.process_count > 0 || !memory.functions.is_empty()).then_some(memory);
    for (index, space) in heap.into_iter().chain(&memory.spaces).enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        write_space(space, out, width)?;
    }
    Ok(())
}

fn write_space(memory: &Memory, out: &mut dyn Write, width: Option<usize>) -> io::Result<()> {
    if let Some(why) = memory.not_seen.as_ref().filter(|_| memory.total.allocations == 0) {
        return line(out, &format!("The heap is not recorded where {why}."));
    }
    heading(memory).iter().try_for_each(|sentence| line(out, sentence))?;
    writeln!(out)?;
    histories(memory).write(out, width)?;
    if let more @ 1.. = memory.process_count.saturating_sub(PROCESSES) {
        writeln!(out, "and {} with smaller peaks (--nodes)", plural(more as u64, "more process"))?;
    }
    writeln!(out)?;

    let titles =
        ["share", "at peak", "+/-", "at end", "growth", "allocated", "allocations", "short-lived"];
    let last = [Column::text("trend"), Column::name("function"), Column::name("place")];
    let mut table = Table::new(titles.map(Column::figure).into_iter().chain(last));
    for path in &memory.tree {
        let name = format!("{}{}", "  ".repeat(path.depth), path.function.name);
        table.row(cells(memory, &path.figures).into_iter().chain([
            String::new(),
            name,
            path.function.place(),
        ]));
    }
    for row in memory.functions.iter().filter(|_| memory.tree.is_empty()) {
        let trend =
            row.trend.map_or("", |trend| if trend == Trend::Grows { "grows" } else { "churn" });
        let last = [trend.to_owned(), row.function.name.clone(), row.function.place()];
        table.row(cells(memory, &row.figures).into_iter().chain(last));
    }
    table.write(out, width)?;
    if memory.tree.is_empty() {
        tau_text::omitted(out, memory.omitted)?;
    }
    notes(memory).iter().try_for_each(|sentence| line(out, sentence))
}

/// The sentences about one space as a whole.
pub fn heading(memory: &Memory) -> Vec<String> {
    let Figures { peak_bytes, end_bytes, allocated_bytes, allocations, .. } = memory.total;
    let peak = match &memory.processes[..] {
        _ if let Some(space) = &memory.space => match memory.process_count {
            1 => format!("The memory of {space} held {} at its peak", size(peak_bytes)),
            count => format!(
                "In the memory of {space}, the peaks of {count} processes add up to {}",
                size(peak_bytes)
            ),
        },
        [only] if only.peak == peak_bytes => {
            format!("The heap peaked at {} after {}", size(peak_bytes), time(only.peak_at))
        }
        [_] => format!("These threads and calls held {} at the heap's peak", size(peak_bytes)),
        _ => format!(
            "The peaks of {} add up to {}",
            plural(memory.process_count as u64, "process"),
            size(peak_bytes)
        ),
    };
    let mut sentences = vec![format!(
        "{peak}. {} in {} were allocated, and {} were live at the end.",
        size(allocated_bytes),
        plural(allocations, "block"),
        size(end_bytes)
    )];
    // A small worker that was killed, as a pool's are at its end, is beside the point.
    let whole = memory.total.killed_bytes as f64;
    let holder = memory.functions.iter().max_by_key(|row| row.figures.killed_bytes);
    if let Some(row) = holder.filter(|_| 100.0 * whole > peak_bytes as f64) {
        let held = row.figures.killed_bytes;
        let part = percent(share(held as f64, whole));
        sentences.push(format!(
            "When it was killed, {} held {} ({part}).",
            row.function,
            size(held)
        ));
    }
    sentences
}

fn histories(memory: &Memory) -> Table {
    let columns = [
        Column::name("process"),
        Column::text(""),
        Column::figure("peak"),
        Column::figure("at end"),
    ];
    let mut table = Table::new(columns.into_iter().chain([Column::text("over time")]));
    let shown = &memory.processes[..memory.processes.len().min(PROCESSES)];
    for process in shown {
        let name = match memory.process_count {
            1 => String::new(),
            _ => format!("{}.{} {}", process.node, process.context, process.program),
        };
        let last_resident = process.history.last().map_or(0, |sizes| sizes[1]);
        let length = time(process.step * process.history.len() as f64);
        let heap = format!("|{}| {length}", bars(process, 0));
        let space = memory.space.clone().unwrap_or_else(|| "heap".to_owned());
        table.row([name, space, size(process.peak), size(process.at_end), heap]);
        if process.peak_resident > 0 {
            let figures = [
                size(process.peak_resident),
                size(last_resident),
                format!("|{}|", bars(process, 1)),
            ];
            table.row([String::new(), "resident".to_owned()].into_iter().chain(figures));
        }
    }
    table
}

/// One of the two sizes over time, on a scale of its own.
fn bars(process: &Process, which: usize) -> String {
    let sizes = Vec::from_iter(process.history.iter().map(|sizes| sizes[which]));
    let most = sizes.iter().copied().max().unwrap_or(0) as f64;
    let bar = |index: usize| {
        let first = index * sizes.len() / STEPS;
        let covered =
            sizes.iter().skip(first).take(((index + 1) * sizes.len() / STEPS - first).max(1));
        tau_text::bar(share(covered.copied().max().unwrap_or(0) as f64, most))
    };
    (0..STEPS).map(bar).collect()
}

fn cells(memory: &Memory, figures: &Figures) -> [String; 8] {
    let [own, all] = [figures, &memory.total].map(|it| memory.order.keys(it).0 as f64);
    let margin = uncertainty(figures.peak_variance);
    let unless = |is_hidden: bool, text: String| if is_hidden { String::new() } else { text };
    [
        unless(memory.order == Order::Growth, percent(share(own, all))),
        size(figures.peak_bytes),
        unless(margin <= 0.005 * figures.peak_bytes as f64, tau_text::bytes(margin)),
        size(figures.end_bytes),
        unless(!memory.interval, growth(figures.growth())),
        size(figures.allocated_bytes),
        count(figures.allocations),
        percent(share(figures.short_lived_bytes as f64, figures.allocated_bytes as f64).min(1.0)),
    ]
}

/// The size of the runtime's table of live blocks, which doubles whenever it is half full.
fn table_of_blocks(blocks: u64) -> u64 {
    const ENTRY_BYTES: u64 = 32;
    blocks.checked_next_power_of_two().unwrap_or(blocks).saturating_mul(2 * ENTRY_BYTES)
}

/// The sentences about what the figures lack.
pub fn notes(memory: &Memory) -> Vec<String> {
    /// A gap smaller than this is code, stacks and the allocator's spare room.
    const USUAL_GAP: u64 = 64 << 20;
    let mut notes = Vec::from_iter(
        memory.not_seen.iter().map(|why| format!("The heap is not recorded where {why}.")),
    );
    let gap = |process: &&Process| process.peak_resident.saturating_sub(process.peak);
    if let Some(process) =
        memory.processes.iter().max_by_key(gap).filter(|it| gap(it) > USUAL_GAP.max(it.peak))
    {
        let blocks = memory.total.peak_blocks / memory.process_count.max(1) as u64;
        let table = table_of_blocks(blocks).min(gap(&process));
        let opening = match memory.exact && table >= 1 << 20 {
            true => format!(
                "About {} is the profiler's table of blocks for --exact-memory. The rest",
                size(table)
            ),
            false => "It".to_owned(),
        };
        notes.push(format!(
            "{} of the resident memory is not in these figures. {opening} may be mapped memory, stacks, the allocator's \
             spare room, or an allocator that is linked into the program.",
            size(gap(&process))
        ));
    }
    if !memory.exact {
        notes.push("These are estimates from a sample of the allocations. --exact-memory records them all.".to_owned());
    }
    notes
}
