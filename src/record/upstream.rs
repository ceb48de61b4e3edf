//! The one server that a port of the proxy forwards to.

use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, anyhow};
use hyper::Uri;
use reqwest::{Client, Url};

pub struct Upstream {
    /// Its path and query go before those of each request.
    base: Url,
    may_lack_version: bool,
    /// Loading the system's certificates takes a while, and most upstreams are never used.
    client: OnceLock<Result<Client, String>>,
}

impl Upstream {
    /// Requests keep their own paths. With `may_lack_version`, `/messages` means `/v1/messages`.
    pub fn of_origin(url: &Url, may_lack_version: bool) -> Self {
        let mut base = url.clone();
        _ = base.set_scheme(if matches!(url.scheme(), "https" | "wss") { "https" } else { "http" });
        _ = base.set_username("").and(base.set_password(None));
        base.set_path("");
        base.set_query(None);
        Self { base, may_lack_version, client: OnceLock::new() }
    }

    pub fn of_base(text: &str) -> Result<Self> {
        let url = Url::parse(&text.replacen("ws", "http", usize::from(text.starts_with("ws"))));
        let base = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base =
            base.ok_or_else(|| anyhow!("--upstream is not an HTTP URL. Give one such as https://api.example.com/v1"))?;
        Ok(Self { base, may_lack_version: false, client: OnceLock::new() })
    }

    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    /// Only the path and the query are taken from the request, so nothing in it can choose another host.
    pub fn url_for(&self, request: &Uri) -> Url {
        let (mut url, path) = (self.base.clone(), request.path());
        let prefix = self.base.path().trim_end_matches('/');
        // A client may be given the proxy's address with or without the upstream's path.
        let has_prefix = path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        match path {
            _ if self.may_lack_version && path.starts_with("/messages") => url.set_path(&format!("/v1{path}")),
            "/" => {}
            _ if has_prefix => url.set_path(path),
            _ => url.set_path(&format!("{prefix}{path}")),
        }
        match (self.base.query(), request.query()) {
            (Some(own), Some(more)) if !more.contains(own) => url.set_query(Some(&format!("{own}&{more}"))),
            (own, more) => url.set_query(more.or(own)),
        }
        url
    }

    pub fn client(&self) -> Result<&Client, String> {
        self.client.get_or_init(|| self.build_client().map_err(describe)).as_ref().map_err(String::clone)
    }

    fn build_client(&self) -> reqwest::Result<Client> {
        // Many servers close an idle connection after five seconds, and a request must not race with that.
        let mut builder =
            Client::builder().redirect(reqwest::redirect::Policy::none()).pool_idle_timeout(Duration::from_secs(4));
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost"
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback() || address.is_unspecified())
        {
            builder = builder.no_proxy();
            if self.base.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
        }
        builder.build()
    }
}

/// An error and its causes, without the URL, whose query may hold a key.
pub fn describe(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::new(error.without_url()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_chooses_only_its_path_and_query() {
        let table = [
            ("https://a.example/v1", "/chat?x=1", "https://a.example/v1/chat?x=1"),
            ("https://a.example/v1/", "/v1/chat", "https://a.example/v1/chat"),
            ("https://a.example/mcp/?key=k", "/?x=1", "https://a.example/mcp/?key=k&x=1"),
            ("wss://a.example", "http://b.example//c.example/x", "https://a.example//c.example/x"),
        ];
        for (base, request, wanted) in table {
            assert_eq!(Upstream::of_base(base).unwrap().url_for(&request.parse().unwrap()).as_str(), wanted);
        }
    }

    #[test]
    fn anthropics_default_takes_paths_with_and_without_the_version() {
        let upstream = Upstream::of_origin(&"https://a.example".parse().unwrap(), true);
        for path in ["/messages", "/v1/messages"] {
            assert_eq!(upstream.url_for(&Uri::from_static(path)).as_str(), "https://a.example/v1/messages");
        }
    }
}
