//! Takes `--profile` out of a command line.

use std::ffi::OsString;

/// What a bare `--profile` selects.
const EVERYTHING: &str = "all";

/// Returns the groups that the flags name, if there is a flag, and all the other arguments.
pub fn split(
    flag: &str,
    arguments: impl Iterator<Item = OsString>,
) -> (Option<String>, Vec<OsString>) {
    let mut arguments = arguments.peekable();
    let mut others: Vec<OsString> = arguments.next().into_iter().collect();
    let mut lists = Vec::new();
    while let Some(argument) = arguments.next_if(|argument| argument != "--") {
        match argument.to_str().and_then(|text| text.strip_prefix(flag)) {
            Some("") => {
                let list = arguments.next_if(|word| word.to_str().is_some_and(is_group_list));
                lists.push(list.map_or(EVERYTHING.into(), |list| list.to_string_lossy().into()));
            }
            Some("=") => lists.push(EVERYTHING.to_owned()),
            Some(rest) if rest.starts_with('=') => lists.push(rest[1..].to_owned()),
            _ => others.push(argument),
        }
    }
    others.extend(arguments);
    ((!lists.is_empty()).then(|| lists.join("+")), others)
}

/// Whether the word after `--profile` belongs to it, and is not a flag or a file of the program's.
fn is_group_list(word: &str) -> bool {
    !word.is_empty() && !word.starts_with('-') && !word.contains(['/', '.'])
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_our_flag_and_its_list_are_taken() {
        for (line, groups, rest) in [
            ("app --profile io+field -n 3", Some("io+field"), "app -n 3"),
            ("app -v --profile=io,field case", Some("io,field"), "app -v case"),
            ("app --profile", Some("all"), "app"),
            ("app --profile -v", Some("all"), "app -v"),
            ("app --profile case.toml", Some("all"), "app case.toml"),
            ("app --profile in/case", Some("all"), "app in/case"),
            ("app --profile io --profile 1", Some("io+1"), "app"),
            ("app --profile -- --profile io", Some("all"), "app -- --profile io"),
            ("app --profiles io --profile-dir x", None, "app --profiles io --profile-dir x"),
            ("--profile io", None, "--profile io"),
        ] {
            let (found, others) = super::split("--profile", line.split(' ').map(Into::into));
            assert_eq!(found.as_deref(), groups, "{line}");
            assert_eq!(others.join(" ".as_ref()), rest, "{line}");
        }
    }

    #[test]
    fn under_another_name_the_programs_own_profile_is_left() {
        let line = ["app", "--profile", "prod", "--tau", "io"].map(Into::into);
        assert_eq!(
            super::split("--tau", line.clone().into_iter()),
            (Some("io".into()), line[..3].into())
        );
    }
}
