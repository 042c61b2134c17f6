//! The server answers its user, and nobody else.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use tau_testkit::{TempDir, scratch};
use tau_view::{Options, Server, Viewer};

use crate::{fixtures, options, serve};

struct Client {
    server: &'static Server,
    /// The path of the page.
    home: String,
    _folder: TempDir,
}

impl Client {
    fn new() -> Self {
        let folder = scratch();
        fixtures::job(&folder.path().join("run"), 50);
        fixtures::workspace(folder.path());
        let workspace = Some(folder.path().to_owned());
        let options = Options { workspace, ..options(&folder.path().join("run")) };
        let server = serve(Viewer::open(&options).unwrap());
        Self { server, home: path_of(&server.url()), _folder: folder }
    }

    fn send(&self, request: &[u8]) -> String {
        let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.server.port())).unwrap();
        stream.write_all(request).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        String::from_utf8_lossy(&response).into_owned()
    }

    fn get(&self, path: &str, host: &str) -> String {
        self.send(format!("GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes())
    }

    fn part(&self, name: &str) -> String {
        self.get(&format!("{}{name}", self.home), "localhost")
    }
}

fn path_of(url: &str) -> String {
    format!("/{}", url.splitn(4, '/').last().unwrap())
}

fn status(response: &str) -> &str {
    &response[9..12]
}

#[test]
fn every_request_needs_the_token() {
    let (client, other) = (Client::new(), Client::new());
    assert!(client.server.url().starts_with("http://127.0.0.1:"));
    assert_eq!(status(&client.part("")), "200");
    let cut = format!("{}/run", &client.home[..32]);
    for path in ["/", "/run", "//run", &cut, &other.home] {
        assert_eq!(status(&client.get(path, "localhost")), "403", "{path}");
    }
}

#[test]
fn the_host_must_be_this_machine_on_any_port() {
    let client = Client::new();
    for host in ["localhost:9000", "LOCALHOST", "127.0.0.1:1", "[::1]:8123"] {
        assert_eq!(status(&client.get(&client.home, host)), "200", "{host}");
    }
    for host in ["", "other.test", "localhost.test", "127.0.0.1.test:80", "localhost:80@a.test"] {
        assert_eq!(status(&client.get(&client.home, host)), "403", "{host}");
    }
    assert_eq!(status(&client.get(&client.home, "localhost\r\nHost: other.test")), "403");
    let hostless = format!("GET {} HTTP/1.0\r\n\r\n", client.home);
    assert_eq!(status(&client.send(hostless.as_bytes())), "403");
}

#[test]
fn a_one_time_url_works_once() {
    let client = Client::new();
    let path = path_of(&client.server.one_time_url().unwrap());
    assert!(client.get(&path, "localhost").contains(&client.home));
    assert_eq!(status(&client.get(&path, "localhost")), "403");
}

#[test]
fn only_parts_and_the_workspaces_modules_are_served() {
    let client = Client::new();
    assert!(client.part("source/1").contains("fn solve"));
    let manifest = client._folder.path().join("Cargo.toml").display().to_string();
    for name in ["source/2", "source/../Cargo.toml", "../Cargo.toml", "traces.otf2", &manifest] {
        assert_eq!(status(&client.part(name)), "204", "{name}");
    }
    let post = format!("POST {} HTTP/1.1\r\nHost: localhost\r\n\r\n", client.home);
    assert_eq!(status(&client.send(post.as_bytes())), "405");
}

#[test]
fn odd_queries_and_damaged_requests_leave_the_server_working() {
    let client = Client::new();
    let config = ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), ..Default::default() };
    let number = prop_oneof![0..3u64, 0..700_000_000u64, Just(u64::MAX)];
    let input =
        ("(calls|waits)/(window|totals)", prop::collection::vec(number, 4..6), any::<[u8; 2]>());
    let outcome = TestRunner::new(config).run(&input, |(verb, numbers, [place, byte])| {
        let name = numbers.iter().fold(verb, |name, number| format!("{name}/{number}"));
        prop_assert!(["200", "204"].contains(&status(&client.part(&name))));
        let mut request =
            format!("GET {}{name} HTTP/1.1\r\nHost: localhost\r\n\r\n", client.home).into_bytes();
        let place = usize::from(place) % request.len();
        request[place] = byte;
        // A request whose end is damaged is incomplete, and gets no answer.
        let answer = client.send(&request);
        prop_assert!(answer.is_empty() || answer.starts_with("HTTP/1."));
        prop_assert!(status(&client.part("run")) == "200");
        Ok(())
    });
    outcome.unwrap();
}
