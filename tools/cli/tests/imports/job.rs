//! A made-up job, and its files in the formats of TAU and Score-P. This shares no code with the readers.

use std::fmt::Write as _;
use std::io::Write as _;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

/// What one call path did on one thread. Times are exclusive microseconds.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub calls: f64,
    pub time: f64,
    pub operations: f64,
}

/// Every thread runs every path, and each function is on one path.
pub struct Job {
    /// Each function and its caller's index, depth first.
    pub tree: Vec<(String, Option<usize>)>,
    /// By rank, thread and path.
    pub ranks: Vec<Vec<Vec<Figures>>>,
}

/// The choices that Cube's writers make.
#[derive(Clone, Copy, Default)]
pub struct CubeStyle {
    pub big_endian: bool,
    pub compressed: bool,
    pub dense: bool,
    pub wrong_checksums: bool,
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

impl Job {
    pub fn random(random: &mut Rng) -> Self {
        const NAMES: [&str; 5] = ["solve", "Grid<a, b>::at", "f(\"&x\")", "größe 🙂", "y]]>z"];
        let (mut tree, mut open) = (vec![("main".to_owned(), None)], vec![0]);
        for index in 1..random.usize(4..14) {
            open.truncate(random.usize(1..=open.len()));
            tree.push((
                format!("n{index}_{}", random.choice(NAMES).unwrap()),
                open.last().copied(),
            ));
            open.push(index);
        }
        let (ranks, threads) = (random.usize(2..5), random.usize(1..4));
        let mut number = |most| f64::from(random.u32(1..most));
        let mut figures =
            |_| Figures { calls: number(9), time: number(99_999), operations: number(9_999) };
        let mut thread = |_| Vec::from_iter((0..tree.len()).map(&mut figures));
        let ranks = (0..ranks).map(|_| (0..threads).map(&mut thread).collect()).collect();
        Self { tree, ranks }
    }

    pub fn path(&self, node: usize) -> String {
        let (name, parent) = &self.tree[node];
        parent.map_or(name.clone(), |parent| format!("{} => {name}", self.path(parent)))
    }

    fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        (0..self.tree.len()).filter(move |&it| self.tree[it].1 == Some(node))
    }

    pub fn inclusive(&self, thread: &[Figures], node: usize, of: fn(&Figures) -> f64) -> f64 {
        let below = self.children(node).map(|child| self.inclusive(thread, child, of));
        of(&thread[node]) + below.sum::<f64>()
    }

    /// Each thread with its rank and number. Rank 0 is the last, as when TAU merges.
    fn threads(&self) -> impl Iterator<Item = (usize, usize, &[Figures])> {
        let ranks = (1..self.ranks.len()).chain([0]);
        ranks.flat_map(|r| self.ranks[r].iter().enumerate().map(move |(t, it)| (r, t, &it[..])))
    }

    /// The names of TAU's rows, each with its path's index.
    fn rows(&self) -> Vec<(String, usize)> {
        let flat = self.tree.iter().map(|(name, _)| name.clone()).zip(0..);
        flat.chain((1..self.tree.len()).map(|node| (self.path(node), node))).collect()
    }

    /// Calls, calls made, and the exclusive and inclusive operations and time.
    fn row(&self, thread: &[Figures], node: usize) -> [f64; 6] {
        let Figures { calls, time, operations } = thread[node];
        let subrs = self.children(node).fold(0.0, |sum, child| sum + thread[child].calls);
        let inclusive = |of| self.inclusive(thread, node, of);
        [calls, subrs, operations, inclusive(|it| it.operations), time, inclusive(|it| it.time)]
    }

    /// Each thread has the user event `size` with the values 2 and 4 + rank. Only rank 0 names the host.
    pub fn merged_xml(&self) -> String {
        let mut xml = String::from("<profile_xml>\n<definitions thread=\"*\">\n");
        xml += "<metric id=\"0\"><name>PAPI_FP_OPS</name>\n<units>unknown</units>\n</metric>\n";
        xml += "<metric id=\"1\"><name>TIME</name></metric>\n";
        for (id, (name, _)) in self.rows().iter().enumerate() {
            let is_data = name.contains(['<', '&']) && !name.contains("]]>");
            let name = if is_data { format!("<![CDATA[{name}]]>") } else { escaped(name) };
            writeln!(xml, "<event id=\"{id}\"><name>{name}</name><group>TAU_USER</group></event>")
                .unwrap();
        }
        xml +=
            "<userevent id=\"0\"><name>size</name></userevent>\n</definitions>\n</profile_xml>\n";
        for (rank, number, thread) in self.threads() {
            let id = format!("{rank}.0.{number}.77");
            let place = format!("id=\"{id}\" node=\"{rank}\" context=\"0\" thread=\"{number}\"");
            writeln!(xml, "<profile_xml>\n<thread {place}>\n<metadata>").unwrap();
            if (rank, number) == (0, 0) {
                xml += "<attribute><name>Hostname</name><value>alpha</value></attribute>\n";
                xml += "<attribute><name>Command Line</name><value>app --password=x1</value></attribute>\n";
            }
            writeln!(xml, "</metadata>\n</thread>\n<profile thread=\"{id}\">").unwrap();
            xml += "<timestamp>1700000000000000</timestamp>\n<interval_data metrics=\"0 1 \">\n";
            for (id, &(_, node)) in self.rows().iter().enumerate() {
                let figures = self.row(thread, node).map(|value| value.to_string());
                writeln!(xml, "{id} {} ", figures.join(" ")).unwrap();
            }
            let [count, min, max, mean, squares] = event(rank);
            writeln!(
                xml,
                "</interval_data>\n<atomic_data>\n0 {count} {max} {min} {mean} {squares}"
            )
            .unwrap();
            xml += "</atomic_data>\n</profile>\n</profile_xml>\n\0";
        }
        xml + "<profile_xml>\n<derivedentity id=\"total\">\n</derivedentity>\n\
               <derivedprofile derivedentity=\"total\">\n<derivedinterval_data metrics=\"0 1 \">\n\
               0 9 9 9 9 9 9\n</derivedinterval_data>\n</derivedprofile>\n</profile_xml>\n"
    }

    /// The same as a packed profile, before gzip.
    pub fn packed(&self) -> Vec<u8> {
        let mut header = Java::default();
        header.ints(&[0, 2]).text("Hostname").text("alpha");
        header.text("Command Line").text("app --password=x1").ints(&[1, 0, 0, 0, 1]);
        header.text("pid").text("77");
        let (mut out, rows) = (Java(b"\0P\0P\0K".to_vec()), self.rows());
        out.ints(&[2, 1, header.0.len()]).0.extend(header.0);
        out.ints(&[2]).text("PAPI_FP_OPS").text("TIME").ints(&[1]).text("TAU_USER");
        out.ints(&[rows.len()]);
        rows.iter().for_each(|(name, _)| _ = out.text(name).ints(&[1, 0]));
        out.ints(&[1]).text("size").ints(&[self.threads().count()]);
        for (rank, number, thread) in self.threads() {
            out.ints(&[rank, 0, number, rows.len()]);
            for (id, &(_, node)) in rows.iter().enumerate() {
                out.ints(&[id]).doubles(&self.row(thread, node));
            }
            out.ints(&[1, 0, 2]).doubles(&event(rank)[1..]);
        }
        out.0
    }

    pub fn anchor(&self) -> String {
        let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        xml += "<cube version=\"4.4\">\n<attr key=\"Creator\" value=\"a test\"/>\n<metrics>\n";
        for (id, name, kind, data, unit) in [
            (0, "visits", "EXCLUSIVE", "UINT64", "occ"),
            (1, "time", "INCLUSIVE", "DOUBLE", "sec"),
            (2, "bytes_put", "EXCLUSIVE", "UINT64", "bytes"),
            (3, "PAPI_FP_OPS", "INCLUSIVE", "UINT64", "#"),
        ] {
            let names = format!("<disp_name>{name}</disp_name><uniq_name>{name}</uniq_name>");
            let rest = format!("<dtype>{data}</dtype><uom>{unit}</uom><url/><descr/>");
            writeln!(xml, "<metric id=\"{id}\" type=\"{kind}\">{names}{rest}</metric>").unwrap();
        }
        xml += "</metrics>\n<program>\n";
        for (id, (name, _)) in self.tree.iter().enumerate() {
            let rest = "<paradigm>compiler</paradigm><role>function</role>";
            let (place, name) =
                ("mod=\"a.c\" begin=\"7\" end=\"-1\"", escaped(name).replace('>', "&gt;"));
            writeln!(xml, "<region id=\"{id}\" {place}><name>{name}</name>{rest}</region>")
                .unwrap();
        }
        xml += &self.cnode(0);
        xml += "</program>\n<system>\n<systemtreenode Id=\"0\"><name>node alpha</name><class>node</class>\n";
        for (rank, threads) in self.ranks.iter().enumerate() {
            let about =
                format!("<name>MPI Rank {rank}</name><rank>{rank}</rank><type>process</type>");
            writeln!(xml, "<locationgroup Id=\"{rank}\">{about}").unwrap();
            for number in 0..threads.len() {
                let about = format!("<name>t</name><rank>{number}</rank><type>thread</type>");
                let id = rank * threads.len() + number;
                writeln!(xml, "<location Id=\"{id}\">{about}</location>").unwrap();
            }
            xml += "</locationgroup>\n";
        }
        xml + "</systemtreenode>\n</system>\n</cube>\n"
    }

    fn cnode(&self, node: usize) -> String {
        let below: String = self.children(node).map(|child| self.cnode(child)).collect();
        format!("<cnode id=\"{node}\" calleeId=\"{node}\">\n{below}</cnode>\n")
    }

    /// The order of an inclusive metric's rows, below `node`.
    fn wide_order(&self, node: usize) -> Vec<usize> {
        self.children(node).chain(self.children(node).flat_map(|it| self.wide_order(it))).collect()
    }

    /// The members of a Cube file.
    pub fn cube_members(&self, style: CubeStyle) -> Vec<(String, Vec<u8>)> {
        let deep = Vec::from_iter(0..self.tree.len());
        let wide = [vec![0], self.wide_order(0)].concat();
        let mut members = Vec::new();
        for (id, order) in [(0, &deep), (1, &wide), (3, &wide)] {
            let bits = |thread: &Vec<Figures>, node: usize| match id {
                0 => thread[node].calls as u64,
                1 => (self.inclusive(thread, node, |it| it.time) / 1e6).to_bits(),
                _ => self.inclusive(thread, node, |it| it.operations) as u64,
            };
            let row =
                |&node: &usize| self.ranks.iter().flatten().map(|it| bits(it, node)).collect();
            members.extend(style.members(id, &Vec::from_iter(order.iter().map(row))));
        }
        let anchor = self.anchor().into_bytes();
        members.push(("anchor.xml".into(), if style.compressed { gzip(&anchor) } else { anchor }));
        members
    }
}

/// The count, minimum, maximum, mean and sum of squares of a rank's user event.
fn event(rank: usize) -> [f64; 5] {
    let large = 4.0 + rank as f64;
    [2.0, 2.0, large, 1.0 + large / 2.0, 4.0 + large * large]
}

impl CubeStyle {
    /// The index and the data of a metric that has a row for every call path.
    pub fn members(self, id: usize, rows: &[Vec<u64>]) -> [(String, Vec<u8>); 2] {
        let number = |value: u64, size: usize| match self.big_endian {
            true => value.to_be_bytes()[8 - size..].to_vec(),
            false => value.to_le_bytes()[..size].to_vec(),
        };
        let mut index = [b"CUBEX.INDEX".to_vec(), number(1, 4), number(0, 2)].concat();
        index.push(if self.dense { 3 } else { 1 });
        let listed = [rows.len()].into_iter().chain(0..rows.len()).filter(|_| !self.dense);
        index.extend(listed.flat_map(|it| number(it as u64, 4)));
        let rows = rows.iter().map(|row| Vec::from_iter(row.iter().flat_map(|&it| number(it, 8))));
        let data = if self.compressed {
            let (mut head, mut streams) = (number(rows.len() as u64, 8), Vec::new());
            for (at, row) in rows.enumerate() {
                let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
                encoder.write_all(&row).unwrap();
                let stream = encoder.finish().unwrap();
                let entry = [at * row.len(), streams.len(), stream.len()];
                head.extend(entry.into_iter().flat_map(|it| number(it as u64, 8)));
                streams.extend(stream);
            }
            [b"ZCUBEX.DATA".to_vec(), head, streams].concat()
        } else {
            b"CUBEX.DATA".iter().copied().chain(rows.flatten()).collect()
        };
        [(format!("{id}.index"), index), (format!("{id}.data"), data)]
    }

    pub fn archive(self, members: &[(String, Vec<u8>)]) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, bytes) in members {
            let mut header = tar::Header::new_ustar();
            header.set_path(name).unwrap();
            header.set_size(bytes.len() as u64);
            header.set_cksum();
            header.set_mode(if self.wrong_checksums { 0o600 } else { 0 });
            if !self.wrong_checksums {
                header.set_cksum();
            }
            archive.append(&header, &bytes[..]).unwrap();
        }
        archive.into_inner().unwrap()
    }
}

/// Writes as Java's `DataOutputStream` does.
#[derive(Default)]
struct Java(Vec<u8>);

impl Java {
    fn ints(&mut self, values: &[usize]) -> &mut Self {
        self.0.extend(values.iter().flat_map(|&value| (value as u32).to_be_bytes()));
        self
    }

    fn doubles(&mut self, values: &[f64]) -> &mut Self {
        self.0.extend(values.iter().flat_map(|value| value.to_be_bytes()));
        self
    }

    /// Each half of a surrogate pair is encoded as a character of its own.
    fn text(&mut self, text: &str) -> &mut Self {
        let later = |bits: u16| 0x80 | bits as u8 & 0x3f;
        let encode = |unit: u16| match unit {
            ..0x80 => vec![unit as u8],
            0x80..0x800 => vec![0xc0 | (unit >> 6) as u8, later(unit)],
            _ => vec![0xe0 | (unit >> 12) as u8, later(unit >> 6), later(unit)],
        };
        let bytes = Vec::from_iter(text.encode_utf16().flat_map(encode));
        self.0.extend((bytes.len() as u16).to_be_bytes().into_iter().chain(bytes));
        self
    }
}
