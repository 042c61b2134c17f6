use proptest::prelude::*;

use super::*;

fn line(words: &str) -> String {
    command_line(&words.split('|').map(str::to_owned).collect::<Vec<_>>())
}

#[test]
fn a_command_line_loses_its_secrets_and_nothing_else() {
    for (words, expected) in [
        ("app|--password=a b&c|in.txt", "app --password=*** in.txt"),
        ("app|--db-pass|-x y|in.txt|-n|3", "app --db-pass *** in.txt -n 3"),
        ("env|PGPASSWORD=x|GH_TOKEN=x|app", "env PGPASSWORD=*** GH_TOKEN=*** app"),
        ("app|-Dclient.apiKey=x|--key|x|-token|x", "app -Dclient.apiKey=*** --key *** -token ***"),
        ("app|--url=postgres://me:p@s/s@db:5432/x", "app --url=postgres://me:***@db:5432/x"),
        ("app|redis://:x@a,redis://:y@b", "app redis://:***@a,redis://:***@b"),
        ("app|https://x@example.org/r", "app https://***@example.org/r"),
        (
            "app|https://h/p?access_token=x&n=1&sig=x",
            "app https://h/p?access_token=***&n=1&sig=***",
        ),
        ("app|-H|Authorization: Bearer x|-v", "app -H Authorization: *** -v"),
        ("app|-u|me:x|--proxy-user=me:x", "app -u me:*** --proxy-user=me:***"),
        ("app|me:x@tcp(db)/a|Server=db;Pwd=x", "app me:***@tcp(db)/a Server=db;Pwd=***"),
        (r#"app|{"n": 1, "secret": "a\"b"}"#, r#"app {"n": 1, "secret": "***"}"#),
        ("sh|-c|app --password x y -n 1", "sh -c app --password *** -n 1"),
    ] {
        assert_eq!(line(words), expected);
        // A reader leaves that line alone, and finds the secrets in one that was stored whole.
        assert_eq!(hide(COMMAND_LINE, expected).to_string(), expected);
    }
    for harmless in [
        "app|--max-tokens|100|--password-file|pw.txt|--sort-key=name|--no-auth|in.txt|--passes=3",
        "app|--author|me|--keys=5|token::parse|pass|2|-p|8080|--auth|--verbose|--monkey=1",
        "app|http://h:8080/@me|ssh://git@host/r|me@example.org|cycles:u@f100|naïve=é",
    ] {
        assert_eq!(line(harmless), harmless.replace('|', " "));
        assert_eq!(hide("", &line(harmless)).to_string(), line(harmless));
    }
}

#[test]
fn a_line_whose_arguments_have_no_known_ends_is_hidden_up_to_the_next_option() {
    let stored = "app --password=correct horse --n 3 --token x";
    assert_eq!(hide(COMMAND_LINE, stored).to_string(), "app --password=*** --n 3 --token ***");
}

#[test]
fn a_value_is_hidden_by_its_name() {
    for name in
        ["Password", "API Key", "db.pass", "sessionToken", "AWS_SECRET_ACCESS_KEY", "cookie"]
    {
        assert_eq!(hide(name, "x").to_string(), "***", "{name}");
    }
    for name in ["", "Key", "Key 7", "Pass", "Tokens", "Input", "Token File", "é"] {
        assert_eq!(hide(name, "x").to_string(), "x", "{name}");
    }
    assert_eq!(hide_in_name("get ftp://me:x@h").to_string(), "get ftp://me:***@h");
    assert_eq!(hide_in_name("lex<Token = u8>").to_string(), "lex<Token = u8>");
}

#[test]
fn arguments_start_after_a_program_with_spaces() {
    assert_eq!(arguments_of("/a b/app -n 1", Some("/a b/app")), "-n 1");
    assert_eq!(arguments_of("./app -n 1", Some("/a/app")), "-n 1");
    assert_eq!(arguments_of("/a/app2", Some("/a/app")), "");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_password_survives_whatever_is_in_it(
        other in "(--?|token|key|://|[a=:@/?&\"' é])*",
        password in "[ -~é]{0,6}Z[ -~]{0,6}",
    ) {
        let words = ["app".to_owned(), other, format!("--password={password}")];
        prop_assert!(!hide(COMMAND_LINE, &command_line(&words)).to_string().contains('Z'));
    }
}
