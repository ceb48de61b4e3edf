//! A reverse proxy on loopback. Bodies pass as they come, and the log gets a copy of each piece.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use super::exchange::Exchange;
use super::log::{Log, Tap};
use super::tee::Tee;
use super::upstream::{Upstream, describe};
use crate::text::io_error_text;

pub struct Proxy {
    runtime: Runtime,
    log: Log,
}

/// One port, and where it leads.
struct Route {
    port: u16,
    upstream: Upstream,
    log: Log,
}

impl Proxy {
    /// Dropping it ends every exchange that is under way.
    pub fn new(log: &Log) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        Ok(Self { runtime, log: log.clone() })
    }

    /// Returns the port, which is a free one if `port` is 0.
    pub fn listen(&self, port: u16, upstream: Upstream) -> Result<u16> {
        let listener = self.runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port))).map_err(|error| {
            anyhow!("cannot listen on port {port}: {}. Choose another, or 0 for any", io_error_text(&error))
        })?;
        let port = listener.local_addr()?.port();
        self.runtime.spawn(accept(listener, Arc::new(Route { port, upstream, log: self.log.clone() })));
        Ok(port)
    }
}

async fn accept(listener: TcpListener, route: Arc<Route>) {
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // There may be no file descriptor to spare until some connection ends.
            tokio::time::sleep(Duration::from_millis(20)).await;
            continue;
        };
        _ = socket.set_nodelay(true);
        let route = route.clone();
        let service = hyper::service::service_fn(move |request| {
            let route = route.clone();
            async move { Ok::<_, Infallible>(route.answer(request).await) }
        });
        let mut builder = hyper::server::conn::http1::Builder::new();
        tokio::spawn(builder.auto_date_header(false).serve_connection(TokioIo::new(socket), service).with_upgrades());
    }
}

impl Route {
    async fn answer(&self, mut request: Request<Incoming>) -> Response<reqwest::Body> {
        if !self.is_addressed_by(&request) {
            return own_error(
                StatusCode::FORBIDDEN,
                &format!("only requests for 127.0.0.1:{} are forwarded", self.port),
            );
        }
        let upgrade = request.headers().contains_key(header::UPGRADE).then(|| hyper::upgrade::on(&mut request));
        let (mut head, body) = request.into_parts();
        let mut exchange = Exchange::new(&self.log, &head);
        let body = reqwest::Body::wrap(Tee::new(body, exchange.request_tap(&head)));
        remove_hop_headers(&mut head.headers);
        let sent = async {
            let request = self.upstream.client()?.request(head.method, self.upstream.url_for(&head.uri));
            request.headers(head.headers).body(body).send().await.map_err(describe)
        };
        let response = match sent.await {
            Ok(response) => response,
            Err(why) => {
                let why = format!("cannot reach {}: {why}", self.upstream.origin());
                exchange.fail(&why);
                return own_error(StatusCode::BAD_GATEWAY, &why);
            }
        };
        let (status, mut headers) = (response.status(), response.headers().clone());
        let body = match upgrade.filter(|_| status == StatusCode::SWITCHING_PROTOCOLS) {
            Some(client) => {
                tokio::spawn(tunnel(client, response, exchange.websocket_taps()));
                reqwest::Body::default()
            }
            None => {
                reqwest::Body::wrap(Tee::new(reqwest::Body::from(response), exchange.response_tap(status, &headers)))
            }
        };
        remove_hop_headers(&mut headers);
        self.keep_redirect_on_proxy(&mut headers);
        let mut response = Response::new(body);
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        response
    }

    /// A web page can make its own name resolve to loopback, but cannot hide that name.
    fn is_addressed_by(&self, request: &Request<Incoming>) -> bool {
        let is_own = |authority: &str| {
            let (host, port) = authority.rsplit_once(':').unwrap_or((authority, "80"));
            port.parse() == Ok(self.port) && (host == "127.0.0.1" || host.eq_ignore_ascii_case("localhost"))
        };
        request.method() != Method::CONNECT
            && request.headers().get(header::HOST).is_some_and(|host| host.to_str().is_ok_and(is_own))
            && request.uri().authority().is_none_or(|authority| is_own(authority.as_str()))
    }

    /// A client that followed a redirect to the upstream's own address would go on unrecorded.
    fn keep_redirect_on_proxy(&self, headers: &mut HeaderMap) {
        let on_proxy = headers.get(header::LOCATION).and_then(|location| {
            let path =
                location.to_str().ok()?.strip_prefix(&self.upstream.origin()).filter(|path| path.starts_with('/'))?;
            HeaderValue::try_from(format!("http://127.0.0.1:{}{path}", self.port)).ok()
        });
        on_proxy.into_iter().for_each(|location| _ = headers.insert(header::LOCATION, location));
    }
}

/// Removes the headers that are about one connection, except those that ask for an upgrade.
fn remove_hop_headers(headers: &mut HeaderMap) {
    const KEEP_ALIVE: HeaderName = HeaderName::from_static("keep-alive");
    let always = [header::HOST, header::EXPECT, header::TRANSFER_ENCODING, header::PROXY_AUTHORIZATION, KEEP_ALIVE];
    let unless_upgrading = (!headers.contains_key(header::UPGRADE)).then_some(header::CONNECTION);
    always.into_iter().chain(unless_upgrading).for_each(|name| _ = headers.remove(name));
}

/// An error in the shape that SDKs show to their users.
fn own_error(status: StatusCode, why: &str) -> Response<reqwest::Body> {
    let body = serde_json::json!({"error": {"type": "proxy_error", "message": format!("driftgate record: {why}")}});
    let mut response = Response::new(body.to_string().into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

async fn tunnel(client: OnUpgrade, server: reqwest::Response, [from_client, from_server]: [Tap; 2]) {
    let (Ok(client), Ok(server)) = (client.await, server.upgrade().await) else { return };
    let ((client_reader, client_writer), (server_reader, server_writer)) =
        (tokio::io::split(TokioIo::new(client)), tokio::io::split(server));
    tokio::join!(copy(client_reader, server_writer, from_client), copy(server_reader, client_writer, from_server));
}

async fn copy(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, tap: Tap) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer).await {
        tap.add(Bytes::copy_from_slice(&buffer[..length]));
        if to.write_all(&buffer[..length]).await.and(to.flush().await).is_err() {
            break;
        }
    }
    _ = to.shutdown().await;
    tap.finish(None);
}
