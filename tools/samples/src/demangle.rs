//! Turns symbols into the names that the source has.

use tau_model::names;

/// A symbol's name as the source has it. `file` is its source file, or empty.
pub fn source_name(symbol: &str, file: &str) -> String {
    demangled(&names::of_fortran(symbol, file))
}

pub fn demangled(name: &str) -> String {
    // To the demangler of C++, a C function called `f` is the type `float`.
    let is_mangled = name.starts_with("_Z") || name.starts_with("_R");
    if is_mangled {
        let text = addr2line::demangle_auto(name.into(), None);
        if text == name { template_name(name) } else { None }.unwrap_or_else(|| text.into_owned())
    } else {
        name.to_owned()
    }
}

/// The name of a C++ template without its arguments. The demangler fails on some of GCC's expressions in those.
fn template_name(symbol: &str) -> Option<String> {
    let (mut rest, mut parts) =
        (symbol.strip_prefix("_Z")?.trim_start_matches(['N', 'K']), Vec::new());
    while let Some(digits @ 1..) = rest.find(|it: char| !it.is_ascii_digit()) {
        let (part, after) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        parts.push(part);
        rest = after;
    }
    (!parts.is_empty() && rest.starts_with('I')).then(|| parts.join("::") + "<…>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mangled_names_are_demangled() {
        let names =
            ["f", "_ZN2ns1gEi", "_ZN1a1f17h0123456789abcdefE.llvm.12", "_RNvC1a1f", "_Read"];
        assert_eq!(names.map(demangled), ["f", "ns::g(int)", "a::f", "a::f", "_Read"]);
        let too_hard = "_ZN2ns4copyIPdEEvPNSt9enable_ifIXsrSt7is_sameIT_vE5valueEvE4typeE.isra.0";
        assert!(demangled(too_hard).contains("ns::copy<"), "{}", demangled(too_hard));
    }
}
