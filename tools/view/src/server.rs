//! Serves a [`Viewer`] on the loopback interface, to those who know its secret address.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};

use crate::{Viewer, page};

const HTML: &str = "text/html; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";

/// These keep a response out of caches, and out of the reach of other sites.
const PRIVACY_HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// How long to wait after `accept` has failed, as it does while no more files may be open.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

type Response = hyper::Response<Full<Bytes>>;

/// A socket on 127.0.0.1, and the token that every request must carry.
pub struct Server {
    listener: TcpListener,
    port: u16,
    secrets: Arc<Secrets>,
}

struct Secrets {
    token: String,
    /// The path of [`Server::one_time_url`], until it has been used.
    one_time: Mutex<Option<String>>,
}

impl Server {
    /// Listens on `port`, or on a free one if that is 0.
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let secrets = Arc::new(Secrets { token: page::secret()?, one_time: Mutex::default() });
        Ok(Self { port: listener.local_addr()?.port(), listener, secrets })
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The address of the page, token included.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.secrets.token)
    }

    /// An address that redirects to the page once. Give this to a browser that is being started,
    /// because other users can read its command line for as long as it runs.
    pub fn one_time_url(&self) -> io::Result<String> {
        let secret = page::secret()?;
        let url = format!("http://127.0.0.1:{}/{secret}", self.port);
        *self.secrets.one_time.lock().unwrap_or_else(PoisonError::into_inner) = Some(secret);
        Ok(url)
    }

    /// Answers requests until the process ends. It returns only if it cannot start.
    pub fn serve(&self, viewer: Arc<Viewer>) -> io::Result<Infallible> {
        self.listener.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener.try_clone()?)?;
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    tokio::time::sleep(ACCEPT_RETRY).await;
                    continue;
                };
                // This only makes small answers arrive sooner.
                let _ = stream.set_nodelay(true);
                let (secrets, viewer) = (Arc::clone(&self.secrets), Arc::clone(&viewer));
                let service = service_fn(move |request: Request<_>| {
                    let (secrets, viewer) = (Arc::clone(&secrets), Arc::clone(&viewer));
                    let request = request.map(drop);
                    tokio::task::spawn_blocking(move || respond(&request, &secrets, &viewer))
                });
                // The timer lets hyper close idle connections. A connection's error is not
                // reported, since a browser hangs up on every reload.
                let mut http = http1::Builder::new();
                http.timer(TokioTimer::new()).half_close(true);
                tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
            }
        })
    }
}

fn respond(request: &Request<()>, secrets: &Secrets, viewer: &Viewer) -> Response {
    let hosts: Vec<_> = request.headers().get_all(header::HOST).iter().collect();
    if !matches!(hosts[..], [host] if host.to_str().is_ok_and(is_loopback)) {
        return response(StatusCode::FORBIDDEN, TEXT, "Open the viewer as localhost or 127.0.0.1.");
    }
    let target = request.uri().path().strip_prefix('/').unwrap_or_default();
    let mut one_time = secrets.one_time.lock().unwrap_or_else(PoisonError::into_inner);
    if one_time.take_if(|secret| same_secret(target, secret)).is_some() {
        let body = format!(r#"<meta http-equiv="refresh" content="0;url=/{}/">"#, secrets.token);
        return response(StatusCode::OK, HTML, body);
    }
    drop(one_time);
    let authorised = target.split_once('/').filter(|(token, _)| same_secret(token, &secrets.token));
    let Some((_, name)) = authorised else {
        return response(StatusCode::FORBIDDEN, TEXT, "Use the address that `tau view` printed.");
    };
    if request.method() != Method::GET {
        return response(StatusCode::METHOD_NOT_ALLOWED, TEXT, "The viewer only answers GET.");
    }
    let (content_type, body) = match name {
        "" => (HTML, page::served(viewer.title()).map(Some).map_err(Into::into)),
        _ => ("application/octet-stream", viewer.answer(name)),
    };
    match body {
        Ok(Some(body)) => response(StatusCode::OK, content_type, body),
        // Most runs lack some parts. A browser would log 404 as an error in its console.
        Ok(None) => response(StatusCode::NO_CONTENT, TEXT, ""),
        Err(error) => response(StatusCode::INTERNAL_SERVER_ERROR, TEXT, format!("{error:#}")),
    }
}

fn response(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    for (name, value) in PRIVACY_HEADERS.into_iter().chain([("content-type", content_type)]) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Compares in constant time, so that the time does not show where the first difference is.
fn same_secret(given: &str, secret: &str) -> bool {
    let differences = given.bytes().zip(secret.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
    given.len() == secret.len() && differences == 0
}

/// Whether a `Host` header names this machine. This stops DNS rebinding: a site that points its own
/// name at 127.0.0.1 still sends that name. Any port is accepted, as an SSH tunnel has its own.
fn is_loopback(host: &str) -> bool {
    let host = host.to_ascii_lowercase();
    let is_port = |rest: &str| rest.strip_prefix(':').is_some_and(|p| p.parse::<u16>().is_ok());
    let names = ["localhost", "127.0.0.1", "[::1]"];
    names.iter().filter_map(|name| host.strip_prefix(name)).any(|r| r.is_empty() || is_port(r))
}
