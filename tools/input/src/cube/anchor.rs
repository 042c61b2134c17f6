//! Reads `anchor.xml`, which defines a Cube file's metrics, call tree and locations.

use std::collections::HashMap;
use std::io::Read;

use tau_model::{Region, TreeNode};

use super::meaning;
use crate::xml::{Result, Tag, Xml};

/// All that the file defines.
#[derive(Default)]
pub struct Anchor {
    /// The tool that wrote the file.
    pub creator: String,
    pub metrics: Vec<Metric>,
    pub regions: Vec<Region>,
    /// The call tree, depth first. A node's region is an index into `regions`.
    pub nodes: Vec<TreeNode<usize, ()>>,
    /// The region under which Score-P lists OpenMP's tasks, apart from where they ran.
    pub tasks: Option<usize>,
    pub groups: Vec<Group>,
}

#[derive(Default)]
pub struct Metric {
    /// What its members are called, before `.index` and `.data`.
    pub id: u32,
    pub name: String,
    /// Whether values are `INCLUSIVE`, `EXCLUSIVE`, `SIMPLE`, or derived by a formula.
    pub kind: String,
    pub data_type: String,
    pub unit: String,
    /// Whether it is a part of another metric.
    pub is_part: bool,
}

/// A process, or a device that one uses.
#[derive(Default)]
pub struct Group {
    pub name: String,
    pub host: String,
    pub rank: u32,
    pub is_process: bool,
    /// The values of its attributes. For a device, one of them names its process.
    pub attributes: Vec<String>,
    pub locations: Vec<Location>,
}

pub struct Location {
    /// Its place in each row of values.
    pub column: usize,
    pub rank: u32,
    pub name: String,
    pub is_thread: bool,
}

pub fn read(bytes: impl Read) -> Result<Anchor> {
    let (mut xml, mut anchor) = (Xml::new(bytes), Anchor::default());
    let root = xml.child()?.ok_or("line 1: it is empty")?;
    if root.name != "cube" {
        return Err(root.error("should be <cube>"));
    }
    while let Some(tag) = xml.child()? {
        match &*tag.name {
            "metrics" => anchor.read_metrics(&mut xml)?,
            "program" => anchor.read_program(&mut xml)?,
            "system" => anchor.read_system(&mut xml)?,
            // Other attributes hold the program's arguments, in a form that exports would not leave out.
            "attr" if tag.attribute("key") == Some("Creator") => {
                tag.attribute("value").unwrap_or_default().clone_into(&mut anchor.creator);
                xml.skip()?;
            }
            _ => xml.skip()?,
        }
    }
    Ok(anchor)
}

// Metrics, call paths and the system all nest as deep as the file likes, so nothing here recurses.
impl Anchor {
    fn read_metrics(&mut self, xml: &mut Xml) -> Result<()> {
        let mut open = Vec::new();
        loop {
            match (xml.child()?, open.last().copied()) {
                (None, None) => return Ok(()),
                (None, Some(_)) => drop(open.pop()),
                (Some(tag), parent) if tag.name == "metric" => {
                    open.push(self.metrics.len());
                    // The data of a hidden metric is under another name, and only serves formulas.
                    let is_hidden = tag.attribute("viztype") == Some("GHOST");
                    let kind = tag.attribute("type").unwrap_or("EXCLUSIVE");
                    self.metrics.push(Metric {
                        id: tag.number("id")?,
                        kind: if is_hidden { String::new() } else { kind.to_owned() },
                        is_part: parent.is_some(),
                        ..Metric::default()
                    });
                }
                (Some(tag), Some(metric)) => {
                    let (metric, text) = (&mut self.metrics[metric], xml.text()?.trim().to_owned());
                    match &*tag.name {
                        "uniq_name" => metric.name = text,
                        "dtype" => metric.data_type = text,
                        "uom" => metric.unit = text,
                        _ => {}
                    }
                }
                (Some(_), None) => xml.skip()?,
            }
        }
    }

    fn read_program(&mut self, xml: &mut Xml) -> Result<()> {
        let (mut parent, mut regions) = (None::<u32>, HashMap::<u64, usize>::new());
        loop {
            let Some(tag) = xml.child()? else {
                let Some(closed) = parent else { return Ok(()) };
                parent = self.nodes[closed as usize].parent;
                continue;
            };
            match &*tag.name {
                "region" => {
                    regions.insert(tag.number("id")?, self.regions.len());
                    let [name, paradigm, role] = xml.fields(["name", "paradigm", "role"])?;
                    if name == "TASKS" && role == "artificial" {
                        self.tasks = Some(self.regions.len());
                    }
                    let place =
                        (tag.attribute("mod").unwrap_or(""), tag.number("begin").unwrap_or(0));
                    self.regions.push(meaning::region(name.trim(), place, &paradigm, &role));
                }
                "cnode" => {
                    let region = regions.get(&tag.number("calleeId")?).copied();
                    let region = region.ok_or_else(|| tag.error("calls an undefined region"))?;
                    self.nodes.push(TreeNode { parent, region, folds_to: None, totals: () });
                    parent = Some(self.nodes.len() as u32 - 1);
                }
                _ => xml.skip()?,
            }
        }
    }

    /// The first releases of Cube 4 have other names for the same elements.
    fn read_system(&mut self, xml: &mut Xml) -> Result<()> {
        let mut names = Vec::new();
        loop {
            let Some(tag) = xml.child()? else {
                let Some(_) = names.pop() else { return Ok(()) };
                continue;
            };
            match (&*tag.name, names.last_mut()) {
                ("systemtreenode" | "machine" | "node", _) => names.push(String::new()),
                ("name", Some(name)) => *name = xml.text()?,
                ("locationgroup" | "process", host) => {
                    let host = host.map_or("", |name| name.strip_prefix("node ").unwrap_or(name));
                    self.groups.push(group(xml, host)?);
                }
                _ => xml.skip()?,
            }
        }
    }
}

fn group(xml: &mut Xml, host: &str) -> Result<Group> {
    let mut group = Group { host: host.to_owned(), is_process: true, ..Group::default() };
    while let Some(tag) = xml.child()? {
        match &*tag.name {
            "name" => group.name = xml.text()?,
            "rank" => group.rank = rank(&tag, &xml.text()?)?,
            "type" => group.is_process = xml.text()?.trim() == "process",
            "location" | "thread" => {
                let [name, number, kind] = xml.fields(["name", "rank", "type"])?;
                let (column, rank) = (tag.number("Id")?, rank(&tag, &number)?);
                let is_thread = matches!(kind.trim(), "thread" | "");
                group.locations.push(Location { column, rank, name, is_thread });
            }
            _ => {
                group.attributes.extend(tag.attribute("value").map(str::to_owned));
                xml.skip()?;
            }
        }
    }
    Ok(group)
}

fn rank(tag: &Tag, text: &str) -> Result<u32> {
    text.trim().parse().map_err(|_| tag.error(format!("cannot have the rank {text:.40?}")))
}
