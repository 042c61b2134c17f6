//! The keys and values in a file's metadata.
//!
//! TAU's XML is one flat list with few tags, and bad metadata must never make a profile unreadable.
//! So this is a forgiving scan rather than an XML parser. Nested attributes are listed with the
//! others.

use std::borrow::Cow;

use memchr::{memchr, memmem};

use crate::text::escape::from_xml;

/// Each attribute's name and value.
pub(super) fn of(xml: &[u8]) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    let mut scanner = Scanner(xml);
    std::iter::from_fn(move || {
        while scanner.tag()? != b"name" {}
        let key = scanner.text();
        while scanner.tag()? != b"value" {}
        Some((key, scanner.value()))
    })
}

struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    /// Skips past the next tag, and gives what is between its brackets.
    fn tag(&mut self) -> Option<&'a [u8]> {
        let rest = &self.0[memchr(b'<', self.0)? + 1..];
        let end = rest.iter().position(|&byte| byte == b'>')?;
        self.0 = &rest[end + 1..];
        Some(&rest[..end])
    }

    /// The text up to the next tag.
    fn text(&mut self) -> Cow<'a, str> {
        if let Some(data) = self.0.strip_prefix(b"<![CDATA[") {
            let end = memmem::find(data, b"]]>").unwrap_or(data.len());
            self.0 = &data[end..];
            return String::from_utf8_lossy(&data[..end]);
        }
        let text;
        (text, self.0) = self.0.split_at(memchr(b'<', self.0).unwrap_or(self.0.len()));
        let text = String::from_utf8_lossy(text);
        if text.contains('&') { Cow::Owned(from_xml(&text)) } else { text }
    }

    /// A value; the items of an array are joined.
    fn value(&mut self) -> Cow<'a, str> {
        let mut items = Vec::new();
        while let Some(item) = self.0.strip_prefix(b"<array_element>") {
            self.0 = item;
            items.push(self.text());
            self.tag();
        }
        if items.is_empty() { self.text() } else { Cow::Owned(items.join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_form_of_value_is_read() {
        let xml = "<metadata><attribute><name>a &amp; b</name><value>1&#xa;2 &x</value></attribute>\
            <attribute><name><![CDATA[<k>]]></name><call_number>1</call_number>\
            <value><![CDATA[x</value>&amp;]]></value></attribute>\
            <attribute><name>list</name><value><array_element>1</array_element>\
            <array_element>2</array_element></value></attribute>\
            <attribute><name>outer</name><value><attribute><name>inner</name><value>3</value>\
            </attribute></value></attribute><attribute><name>cut";
        let read: Vec<_> = super::of(xml.as_bytes()).map(|(k, v)| format!("{k}={v}")).collect();
        assert_eq!(read, ["a & b=1\n2 &x", "<k>=x</value>&amp;", "list=1, 2", "outer=", "inner=3"]);
    }
}
