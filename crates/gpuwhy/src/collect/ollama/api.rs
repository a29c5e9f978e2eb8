//! What Ollama's server says of itself. It is asked only on this machine's loopback address.

use std::io::{self, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use gpuwhy_core::facts::{Fact, Model};
use gpuwhy_core::version::Version;
use itertools::Itertools;
use log::debug;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub const HOST: &str = "OLLAMA_HOST";
const PORT: u16 = 11434;
/// A server that is busy with a model still lists it at once.
const SECONDS: u64 = 2;
const LARGEST_ANSWER: u64 = 8 << 20;
const MOST_MODELS: usize = 16;

/// Where `OLLAMA_HOST` has a server listen. `None` if that is not on loopback.
pub fn address(value: Option<&str>) -> Option<SocketAddr> {
    let value = value.unwrap_or_default().trim().trim_matches(['"', '\'']);
    let (usual, rest) = match value.split_once("://") {
        Some(("http", rest)) => (80, rest),
        Some(("https", rest)) => (443, rest),
        other => (PORT, other.map_or(value, |(_, rest)| rest)),
    };
    let place = rest.split('/').next().unwrap_or_default();
    let (host, port) = match place.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => (host, port.parse().unwrap_or(usual)),
        _ => (place, usual),
    };
    let ip: IpAddr = match host.trim_matches(['[', ']']) {
        "" | "localhost" | "0.0.0.0" => Ipv4Addr::LOCALHOST.into(),
        "::" => Ipv6Addr::LOCALHOST.into(),
        host => host.parse().ok()?,
    };
    ip.is_loopback().then_some(SocketAddr::new(ip, port))
}

enum Failure {
    NotListening,
    /// Reads on from the request's path.
    Other(String),
}

fn describe(error: &io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::ConnectionRefused | io::ErrorKind::NetworkUnreachable | io::ErrorKind::AddrNotAvailable => {
            Failure::NotListening
        }
        io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => {
            Failure::Other(format!("gave no answer in {SECONDS} seconds"))
        }
        _ => Failure::Other(format!("gave no whole answer ({error})")),
    }
}

fn ask<T: DeserializeOwned>(address: SocketAddr, path: &str, body: Option<String>) -> Result<T, Failure> {
    let url = format!("http://{address}{path}");
    debug!("asking {url}");
    let request = body.map_or(minreq::get(&url), |body| minreq::post(&url).with_body(body));
    let request = request
        .with_timeout(SECONDS)
        .with_follow_redirects(false)
        .with_max_headers_size(64 << 10)
        .with_max_status_line_length(1024);
    let response = request.send_lazy().map_err(|error| match error {
        minreq::Error::IoError(error) => describe(&error),
        _ => Failure::Other("did not answer as a web server does".into()),
    })?;
    if response.status_code != 200 {
        return Err(Failure::Other(format!("answered with the status {}", response.status_code)));
    }
    let mut bytes = Vec::new();
    Read::take(response, LARGEST_ANSWER).read_to_end(&mut bytes).map_err(|error| describe(&error))?;
    serde_json::from_slice(&bytes).map_err(|_| Failure::Other("did not answer as Ollama does".into()))
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    size: u64,
    #[serde(default)]
    size_vram: u64,
    context_length: Option<u64>,
}

#[derive(Deserialize)]
struct List {
    models: Vec<Listed>,
}

#[derive(Deserialize)]
struct Shown {
    #[serde(default)]
    parameters: String,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

fn layers(address: SocketAddr, model: &str) -> Option<u32> {
    let shown: Shown = ask(address, "/api/show", Some(serde_json::json!({ "model": model }).to_string())).ok()?;
    shown.parameters.lines().find_map(|line| line.strip_prefix("num_gpu ")?.trim().parse().ok())
}

/// The loaded models, and the server's version. They are absent if nothing listens.
pub fn models(address: SocketAddr) -> (Fact<Vec<Model>>, Option<String>) {
    let listed = match ask::<List>(address, "/api/ps", None) {
        Ok(list) => list.models,
        Err(Failure::NotListening) => return (Fact::Absent, None),
        Err(Failure::Other(why)) => return (Fact::unknown(format!("http://{address}/api/ps {why}")), None),
    };
    let model = |own: Listed| {
        let context = own.context_length.filter(|tokens| *tokens > 0);
        Model { name: own.name, size: own.size, on_gpu: own.size_vram, context, ..Model::default() }
    };
    let mut models = listed.into_iter().take(MOST_MODELS).map(model).collect_vec();
    let mut split = models.iter_mut().filter(|model| model.on_gpu < model.size).peekable();
    if let Some(Ok(files)) = split.peek().map(|_| ask::<List>(address, "/api/tags", None)) {
        for model in split.take(2) {
            model.weights = files.models.iter().find(|file| file.name == model.name).map(|file| file.size);
            model.layers = layers(address, &model.name);
        }
    }
    let version =
        ask::<Release>(address, "/api/version", None).ok().and_then(|release| Version::parse(&release.version));
    // A build from source calls itself 0.0.0.
    (
        Fact::known(models, "/api/ps"),
        version.filter(|version| version.triple() > (0, 0, 0)).map(|version| version.to_string()),
    )
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn only_loopback_is_ever_asked() {
        let of = |value| address(Some(value)).map(|address| address.to_string());
        for value in
            ["", "0.0.0.0", "localhost", "\"127.0.0.1:11434\"", ":11434", "http://0.0.0.0:11434/", "localhost:port"]
        {
            assert_eq!(of(value).as_deref(), Some("127.0.0.1:11434"), "{value}");
        }
        assert_eq!(of("[::]:8080").as_deref(), Some("[::1]:8080"));
        assert_eq!(of("::1").as_deref(), Some("[::1]:11434"));
        assert_eq!(of("http://127.0.0.2").as_deref(), Some("127.0.0.2:80"));
        for value in
            ["192.0.2.7", "gpu.example:11434", "127.0.0.1.example", "http://localhost@example.org", "[2001:db8::1]:1"]
        {
            assert_eq!(of(value), None, "{value}");
        }
    }
}
