//! Serves a [`Viewer`] on loopback, to whoever knows its secret address.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::{Viewer, page};

/// The longest request. Browsers send every cookie of `localhost`, whoever set it.
const REQUEST_LIMIT: usize = 64 << 10;
const CONNECTION_LIMIT: usize = 64;
const HTML: &str = "text/html; charset=utf-8";
const PATIENCE: Duration = Duration::from_secs(10);

/// A socket on 127.0.0.1, and the token that every request must carry.
pub struct Server {
    listener: TcpListener,
    port: u16,
    token: String,
    invitation: Mutex<Option<String>>,
}

struct Response {
    status: &'static str,
    content_type: &'static str,
    body: Vec<u8>,
}

impl Response {
    fn refusal(status: &'static str, reason: impl ToString) -> Self {
        Self { status, content_type: "text/plain; charset=utf-8", body: reason.to_string().into() }
    }

    fn send(&self, stream: &mut TcpStream) -> io::Result<()> {
        let head = format!(
            "HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nCache-Control: no-store\r\n\
             X-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n\
             Referrer-Policy: no-referrer\r\nCross-Origin-Resource-Policy: same-origin\r\n\
             Connection: close\r\n\r\n",
            self.status,
            self.content_type,
            self.body.len()
        );
        stream.write_all(head.as_bytes())?;
        stream.write_all(&self.body)
    }
}

impl Server {
    /// Listens on `port`, or on a free one if that is 0.
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let port = listener.local_addr()?.port();
        Ok(Self { listener, port, token: page::secret()?, invitation: Mutex::default() })
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The address of the page, token included.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// An address that leads to the page once. It is for a browser's command line, which other
    /// users can read for as long as the browser runs.
    pub fn invitation(&self) -> io::Result<String> {
        let secret = page::secret()?;
        let url = format!("http://127.0.0.1:{}/{secret}", self.port);
        *self.invitation.lock().unwrap_or_else(PoisonError::into_inner) = Some(secret);
        Ok(url)
    }

    /// Answers requests until the process ends.
    pub fn serve(&self, viewer: &Viewer) {
        let open = &AtomicUsize::new(0);
        std::thread::scope(|scope| {
            for stream in self.listener.incoming().flatten() {
                if open.load(Ordering::Relaxed) < CONNECTION_LIMIT {
                    open.fetch_add(1, Ordering::Relaxed);
                    scope.spawn(move || {
                        // A browser that hangs up, as it does on every reload, is no error.
                        let _ = self.converse(stream, viewer);
                        open.fetch_sub(1, Ordering::Relaxed);
                    });
                }
            }
        });
    }

    fn converse(&self, mut stream: TcpStream, viewer: &Viewer) -> io::Result<()> {
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        stream.set_nodelay(true)?;
        let (mut bytes, mut length) = (vec![0; REQUEST_LIMIT], 0);
        loop {
            let read = stream.read(&mut bytes[length..])?;
            length += read;
            let mut headers = [httparse::EMPTY_HEADER; 64];
            let mut request = httparse::Request::new(&mut headers);
            let response = match request.parse(&bytes[..length]) {
                Ok(httparse::Status::Complete(_)) => self.respond(&request, viewer),
                Ok(httparse::Status::Partial) if read > 0 => continue,
                _ => Response::refusal("400 Bad Request", "The request is malformed or too long."),
            };
            return response.send(&mut stream);
        }
    }

    fn respond(&self, request: &httparse::Request, viewer: &Viewer) -> Response {
        let mut hosts = request.headers.iter().filter(|h| h.name.eq_ignore_ascii_case("host"));
        if !hosts.next().is_some_and(|host| is_loopback(host.value)) || hosts.next().is_some() {
            return Response::refusal(
                "403 Forbidden",
                "Open the viewer as localhost or 127.0.0.1.",
            );
        }
        let target = request.path.and_then(|path| path.strip_prefix('/')).unwrap_or_default();
        if self.redeem(target) {
            let body = format!(r#"<meta http-equiv="refresh" content="0;url=/{}/">"#, self.token);
            return Response { status: "200 OK", content_type: HTML, body: body.into() };
        }
        let authorised =
            target.split_once('/').filter(|(token, _)| same_secret(token, &self.token));
        let Some((_, name)) = authorised else {
            return Response::refusal("403 Forbidden", "Use the address that `tau view` printed.");
        };
        if request.method != Some("GET") {
            return Response::refusal("405 Method Not Allowed", "The viewer only answers GET.");
        }
        let (content_type, body) = match name {
            "" => (HTML, page::served(viewer.title()).map(Some).map_err(Into::into)),
            _ => ("application/octet-stream", viewer.answer(name)),
        };
        match body {
            Ok(Some(body)) => Response { status: "200 OK", content_type, body },
            Ok(None) => Response::refusal("404 Not Found", "The run has no such part."),
            Err(error) => Response::refusal("500 Internal Server Error", format!("{error:#}")),
        }
    }

    fn redeem(&self, given: &str) -> bool {
        let mut invitation = self.invitation.lock().unwrap_or_else(PoisonError::into_inner);
        invitation.take_if(|secret| same_secret(given, secret)).is_some()
    }
}

/// Takes the same time wherever the first difference is.
fn same_secret(given: &str, secret: &str) -> bool {
    let differences = given.bytes().zip(secret.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
    given.len() == secret.len() && differences == 0
}

/// Whether a `Host` header names this machine, which a page that rebinds its own name to 127.0.0.1
/// cannot make it do. Any port passes, since the near end of an SSH tunnel has its own.
fn is_loopback(host: &[u8]) -> bool {
    let host = String::from_utf8_lossy(host).to_ascii_lowercase();
    let is_port = |rest: &str| rest.strip_prefix(':').is_some_and(|p| p.parse::<u16>().is_ok());
    let names = ["localhost", "127.0.0.1", "[::1]"];
    names.iter().filter_map(|name| host.strip_prefix(name)).any(|r| r.is_empty() || is_port(r))
}
