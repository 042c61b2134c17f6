//! Assembles the HTML page from its modules, which are embedded as they are written.
//!
//! Each module is a `data:` address in an import map, and each part of a run's data is compressed
//! and in Base64. So no text from a run is ever parsed as HTML, except the escaped title.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use base64::write::EncoderWriter;
use flate2::{Compression, write::GzEncoder};
use include_dir::{Dir, include_dir};

/// Cargo notices when one of these files changes, but not when a file is only added.
static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/page");

/// The text that every page begins with. It identifies an earlier report.
pub const SIGNATURE: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="tau view">"#;

/// The names under which modules import the files in `page/vendor`.
const LIBRARIES: [(&str, &str); 3] = [
    ("vendor/preact.js", "preact"),
    ("vendor/preact-hooks.js", "preact/hooks"),
    ("vendor/htm.js", "htm"),
];

/// 128 random bits, in hexadecimal.
pub fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// The page without data: it asks the server that it came from.
pub fn served(title: &str) -> io::Result<Vec<u8>> {
    let mut page = Vec::new();
    write(title, None, &mut page)?;
    Ok(page)
}

/// Writes the page. With `parts` it is self-contained, and may not connect to any server.
pub fn write(title: &str, parts: Option<&[(&str, &[u8])]>, out: &mut dyn Write) -> io::Result<()> {
    let (nonce, title) = (secret()?, title.replace('&', "&amp;").replace('<', "&lt;"));
    let connect = if parts.is_some() { "'none'" } else { "'self'" };
    let joined = |wanted: fn(&str) -> bool| -> String {
        files(&PAGE).into_iter().filter(|(path, _)| wanted(path)).map(|(_, text)| text).collect()
    };
    write!(
        out,
        r##"{SIGNATURE}
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; connect-src {connect}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · TAU</title>
<link rel="icon" href="data:image/svg+xml;base64,{icon}">
<style nonce="{nonce}">{style}</style>
<script type="importmap" nonce="{nonce}">{imports}</script>
<script type="module" nonce="{nonce}">import "#main";</script>
<body><noscript>This report needs JavaScript.</noscript>
<template id="licences">Preact and htm are included under these licences.

{licences}</template>
"##,
        icon = BASE64_STANDARD.encode(joined(|path| path == "icon.svg")),
        style = joined(|path| path.ends_with(".css")),
        imports = import_map(),
        licences = joined(|path| path.contains("LICENSE")),
    )?;
    for (name, bytes) in parts.unwrap_or_default() {
        write!(out, r#"<script type="text/plain" id="part/{name}">"#)?;
        let text = EncoderWriter::new(&mut *out, &BASE64_STANDARD);
        let mut packer = GzEncoder::new(text, Compression::new(4));
        packer.write_all(bytes)?;
        writeln!(packer.finish()?.finish()?, "</script>")?;
    }
    Ok(())
}

/// The path and the text of each file in a folder and its subfolders. A folder's files are in
/// alphabetical order, so later style sheets override earlier ones.
fn files(folder: &'static Dir) -> Vec<(&'static str, &'static str)> {
    let own = folder.files().filter_map(|file| file.path().to_str().zip(file.contents_utf8()));
    own.chain(folder.dirs().flat_map(files)).collect()
}

/// Escapes what would end or change a `data:` URL, or the script element around it. This is a fifth
/// smaller than Base64.
fn in_url(text: &str) -> String {
    let escape = |text: String, it: char| text.replace(it, &format!("%{:02X}", it as u8));
    "%#<\n\r\t".chars().fold(text.to_owned(), escape)
}

/// Maps `#views/nodes` to `page/views/nodes.js`, as `imports` in `package.json` does for the type
/// checker.
fn import_map() -> serde_json::Value {
    let modules = files(&PAGE).into_iter().filter_map(|(path, text)| {
        let own_name = format!("#{}", path.strip_suffix(".js")?);
        let library = LIBRARIES.iter().find(|(file, _)| *file == path);
        let text = in_url(&format!("{text}\n//# sourceURL={path}"));
        let name = library.map_or(own_name, |(_, name)| (*name).to_owned());
        Some((name, format!("data:text/javascript;charset=utf-8,{text}").into()))
    });
    serde_json::json!({ "imports": modules.collect::<serde_json::Map<_, _>>() })
}
