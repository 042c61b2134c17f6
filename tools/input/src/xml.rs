//! Walks through XML one tag at a time, and knows the line for every message.

use std::fmt::Display;
use std::io::{BufReader, Read, Take};
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

/// The most bytes between two tags. They are held in memory.
const LONGEST_TEXT: u64 = 1 << 30;

/// The error is a line and a cause.
pub type Result<T> = std::result::Result<T, String>;

/// A start tag.
pub struct Tag {
    pub name: String,
    attributes: Vec<(String, String)>,
    line: usize,
}

impl Tag {
    pub fn attribute(&self, key: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(known, _)| known.eq_ignore_ascii_case(key));
        found.map(|(_, value)| &**value)
    }

    /// An attribute that must be there, and be a number.
    pub fn number<T: FromStr>(&self, key: &str) -> Result<T> {
        let value = self.attribute(key).ok_or_else(|| self.error(format!("has no {key}")))?;
        value.trim().parse().map_err(|_| self.error(format!("cannot have the {key} {value:.40?}")))
    }

    /// An error whose `cause` continues a sentence that starts with the tag.
    pub fn error(&self, cause: impl Display) -> String {
        format!("line {}: <{:.40}> {cause}", self.line, self.name)
    }

    pub fn line(&self) -> usize {
        self.line
    }
}

/// A document that is being read. It may have several roots, as TAU's have.
///
/// After a tag, the caller reads that element's [children](Self::child) to their end, or takes its
/// [text](Self::text), or [skips](Self::skip) it.
pub struct Xml<'a> {
    reader: Reader<Take<BufReader<Box<dyn Read + 'a>>>>,
    buffer: Vec<u8>,
    text: String,
    line: usize,
    depth: usize,
}

impl<'a> Xml<'a> {
    /// Bytes that are not UTF-8 are replaced, since TAU writes names as the program has them.
    pub fn new(bytes: impl Read + 'a) -> Self {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true);
        let text: Box<dyn Read> = Box::new(decoder.build(bytes));
        let mut reader = Reader::from_reader(BufReader::new(text).take(LONGEST_TEXT));
        let config = reader.config_mut();
        (config.expand_empty_elements, config.allow_dangling_amp) = (true, true);
        Self { reader, buffer: Vec::new(), text: String::new(), line: 1, depth: 0 }
    }

    /// The next child of the open element. `None` means that the element or the document has ended.
    pub fn child(&mut self) -> Result<Option<Tag>> {
        self.text.clear();
        self.reader.get_mut().set_limit(LONGEST_TEXT);
        loop {
            self.buffer.clear();
            let line = self.line;
            let event = self.reader.read_event_into(&mut self.buffer);
            let event = event.map_err(|error| match error {
                quick_xml::Error::Io(error) => {
                    format!("line {line}: {}", crate::unpack::cause(&error))
                }
                error => format!("line {line}: {:.200}", error.to_string()),
            })?;
            let found = match event {
                Event::Start(start) => Some(Some(tag(&start, line))),
                Event::End(_) => Some(None),
                Event::Eof if self.reader.get_ref().limit() == 0 => {
                    return Err(format!("line {line}: an element has more than 1 GiB of text"));
                }
                Event::Eof if self.depth == 0 => return Ok(None),
                Event::Eof => return Err(format!("line {line}: the file is cut short")),
                event => {
                    add_text(&mut self.text, event);
                    None
                }
            };
            self.line += memchr::memchr_iter(b'\n', &self.buffer).count();
            if let Some(tag) = found {
                self.depth = self.depth.saturating_add_signed(if tag.is_some() { 1 } else { -1 });
                return Ok(tag);
            }
        }
    }

    /// Reads the open element to its end, and returns its text. That of children is joined by commas.
    pub fn text(&mut self) -> Result<String> {
        let (depth, mut parts) = (self.depth, Vec::new());
        while self.depth >= depth.max(1) {
            self.child()?;
            if !self.text.trim().is_empty() {
                parts.push(std::mem::take(&mut self.text));
            }
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { parts.join(", ") })
    }

    /// Passes over the rest of the open element.
    pub fn skip(&mut self) -> Result<()> {
        let depth = self.depth;
        while self.depth >= depth.max(1) {
            self.child()?;
        }
        Ok(())
    }

    /// Reads the open element to its end, and returns the texts of the children with these names.
    pub fn fields<const N: usize>(&mut self, names: [&str; N]) -> Result<[String; N]> {
        let mut texts = names.map(|_| String::new());
        while let Some(tag) = self.child()? {
            match names.iter().position(|&name| name == tag.name) {
                Some(index) => texts[index] = self.text()?,
                None => self.skip()?,
            }
        }
        Ok(texts)
    }
}

fn add_text(text: &mut String, event: Event) {
    match event {
        Event::Text(more) => *text += &more.xml10_content(),
        Event::CData(more) => *text += &more.xml10_content(),
        Event::GeneralRef(name) => {
            let written = format!("&{};", name.xml10_content());
            *text += &escape::unescape(&written).unwrap_or(written.as_str().into());
        }
        _ => {}
    }
}

/// Cube writes some attributes without quotes, as HTML may.
fn tag(start: &BytesStart, line: usize) -> Tag {
    let mut attributes = start.html_attributes();
    let attributes = attributes.with_checks(false).map_while(|it| it.ok()).map(|it| {
        let value =
            it.normalized_value(XmlVersion::Implicit1_0).unwrap_or_else(|_| it.value.clone());
        (it.key.0.to_owned(), value.into_owned())
    });
    Tag { name: start.name().0.to_owned(), attributes: attributes.collect(), line }
}
