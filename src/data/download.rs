//! Fetching one file over HTTP.

use super::registry::File;
use crate::{Error, ErrorKind, Result, display::Progress, io};
use std::{io::Read, path::Path, sync::Arc, time::Duration};
use ureq::{
    Agent, Timeout,
    tls::{RootCerts, TlsConfig},
};

const ATTEMPTS: u32 = 3;

pub struct Downloader {
    agent: Agent,
    /// The pause before the second attempt; it doubles for the third.
    pause: Duration,
}

impl Downloader {
    /// Gives up on a connection after `patience`, and on a silent server after four times that.
    /// Proxies come from `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`.
    pub fn new(patience: Duration) -> Self {
        #[allow(
            deprecated,
            reason = "the alternative is a long C build, and files are public and checksummed"
        )]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        // The platform's roots, so that a company's own certificate authority is trusted.
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(crypto);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .timeout_resolve(Some(patience))
            .timeout_connect(Some(patience))
            .timeout_per_read(Some(4 * patience))
            .timeout_global(Some(Duration::from_secs(1800)));
        Self { agent: config.build().into(), pause: patience / 20 }
    }

    /// The file at `address` below `base`, whole and checked. Tries again where that may help.
    pub fn get(
        &self,
        base: &str,
        address: &str,
        file: &File,
        on_bytes: &mut dyn FnMut(usize),
    ) -> Result<Vec<u8>> {
        let url = format!("{}/{}", base.trim_end_matches('/'), encode(address));
        let mut attempt = 1;
        loop {
            let (error, may_pass) = match self.try_get(&url, file.most_bytes(), on_bytes) {
                Ok(bytes) => match file.check(&bytes) {
                    Ok(()) => return Ok(bytes),
                    Err(error) => (error, true),
                },
                Err(error) => (Error::new(ErrorKind::Unavailable, &error), may_pass(&error)),
            };
            if !may_pass || attempt == ATTEMPTS {
                return Err(error.at(without_credentials(&url)));
            }
            std::thread::sleep(self.pause * attempt);
            attempt += 1;
        }
    }

    /// Copies `url`, which may be larger than memory, to `path`. False if the server has no such file.
    pub fn stream(&self, url: &str, token: Option<&str>, path: &Path) -> Result<bool> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Unavailable, cause).at(without_credentials(url))
        };
        let request = self.agent.get(url).config().timeout_global(None).build();
        let request = token
            .iter()
            .fold(request, |request, token| request.header("Authorization", format!("Bearer {token}")));
        let body = match request.call() {
            Err(ureq::Error::StatusCode(404)) => return Ok(false),
            response => response.map_err(|cause| failed(&cause))?.into_body(),
        };
        let name = path.file_name().unwrap_or_default().display();
        let progress =
            Progress::new(&format!("Fetching {name}"), body.content_length().unwrap_or(0) as usize);
        let (mut body, mut buffer, mut broke) = (body.into_reader(), vec![0; 1 << 16], None);
        let copied = io::write_with(path, |file| {
            loop {
                match body.read(&mut buffer).inspect_err(|cause| broke = Some(failed(cause)))? {
                    0 => return Ok(()),
                    count => std::io::Write::write_all(file, &buffer[..count])
                        .inspect(|()| progress.advance(count))?,
                }
            }
        });
        broke.map_or(copied.map(|()| true), Err)
    }

    fn try_get(
        &self,
        url: &str,
        expected: usize,
        on_bytes: &mut dyn FnMut(usize),
    ) -> Result<Vec<u8>, ureq::Error> {
        // One byte more than expected is enough to know that the file is wrong.
        let mut body = self.agent.get(url).call()?.into_body().into_reader().take(expected as u64 + 1);
        let mut bytes = Vec::new();
        while body.by_ref().take(1 << 16).read_to_end(&mut bytes)? > 0 {
            on_bytes(bytes.len().min(expected));
        }
        Ok(bytes)
    }
}

/// A busy server or a broken transfer may pass. No network at all should be reported in seconds.
fn may_pass(error: &ureq::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
    match error {
        ureq::Error::StatusCode(status) => matches!(status, 408 | 429 | 500..),
        ureq::Error::Timeout(stage) => !matches!(stage, Timeout::Resolve | Timeout::Connect),
        ureq::Error::Io(error) => matches!(
            error.kind(),
            BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof
        ),
        ureq::Error::Protocol(_) => true,
        _ => false,
    }
}

fn encode(path: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}

/// Errors end up in saved notebooks, and a mirror's address may hold a password.
fn without_credentials(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let host = rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host..])
}
