//! Credentials that their own form gives away: parts of URLs, known prefixes, PEM blocks and random strings.

use std::ops::Range;

use crate::pattern::pattern;

/// A random string has at least this many letters and digits.
const SHORTEST: usize = 20;

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    if text.contains("://") {
        found.extend(in_urls(text));
    }
    if text.contains("-----") {
        let block =
            pattern!(r"-----BEGIN [A-Z ]*(?:PRIVATE KEY|SECRET)[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]+-----|$)");
        found.extend(block.find_iter(text).map(|block| block.range()));
    }
    let mut start = 0;
    for word in text.split(|c: char| c.is_ascii_whitespace() || "\"'`,;=()[]{}<>".contains(c)) {
        if word.len() >= 12 {
            found.extend(in_word(word).into_iter().map(|secret| start + secret.start..start + secret.end));
        }
        start += word.len() + 1;
    }
    found
}

/// The login, and the value of every parameter that is long enough to be a credential.
fn in_urls(text: &str) -> Vec<Range<usize>> {
    // A password may hold `/` or `@`, though it should not.
    let login = pattern!(r#"://([^\s/:@"']*:\d*[^\s\d/]\S*|[^\s/]+)@"#);
    let mut found: Vec<_> = login.captures_iter(text).filter_map(|url| Some(url.get(1)?.range())).collect();
    for query in pattern!(r#"://[^\s?#"']+([?#][^\s"']+)"#).captures_iter(text).filter_map(|url| url.get(1)) {
        let values = pattern!(r"=[^&#]{7,}[^&#,:;)]").find_iter(query.as_str());
        found.extend(values.map(|value| query.start() + value.start() + 1..query.start() + value.end()));
    }
    found
}

fn in_word(word: &str) -> Vec<Range<usize>> {
    let prefixed = pattern!(concat!(
        r"\b(?:(?:hf_|api_org_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-|sk-|[sr]k_(?:live|test)_|pypi-|npm_|nvapi-|gsk_",
        r"|r8_|xai-|pplx-|xox[a-z]-|xapp-|dckr_pat_|do[por]_v1_|wandb_v1_|lsv2_|tvly-|rpa_|whsec_|GOCSPX-|AIza)[\w-]{16,}",
        // AWS's key ids, then tokens with dots: a JWT, Google's, Vault's and SendGrid's.
        r"|A[KS]IA[A-Z0-9]{16,}|eyJ[\w-]{8,}[\w.-]*|(?:ya29|hvs|SG)\.[\w.-]{16,})"
    ));
    let mut found: Vec<_> = prefixed.find_iter(word).map(|token| token.range()).collect();
    // Nix, Spack and Bazel name folders by a hash, and symbols and GPUs have ids. All of them are evidence.
    let evidence = pattern!(concat!(
        r"^(?:[\w.-]+:)?(?:(?:\.{0,2}|~|\$\w+)/[\w.@+-]+/|[A-Za-z]:[/\\]|\\\\)|\.(?:so|dll|dylib|pyd?|whl|conda|cc|cu|cpp|h)\b",
        r"|^(?:_Z|__|\?|cuda\d|py\d|sm\d)|\b(?:GPU|MIG)-[0-9a-f]{8}"
    ));
    if word.len() < SHORTEST || evidence.is_match(word) && !word.contains("://") {
        return found;
    }
    // In a URL a slash parts folders, and elsewhere it may be one of Base64's characters.
    let runs = if word.contains("://") { pattern!(r"[\w+-]{20,}") } else { pattern!(r"[\w+/-]{20,}") };
    found.extend(runs.find_iter(word).filter(|run| is_random(run.as_str())).map(|run| run.range()));
    found
}

fn is_random(run: &str) -> bool {
    if pattern!(r"(?i)[0-9a-f]{32}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}").is_match(run) {
        return true;
    }
    let pieces: Vec<&str> = run.split(['_', '-', '/', '+']).collect();
    let seldom_parted = pieces.len() <= run.len() / 8;
    pieces.iter().any(|piece| is_jumbled(piece)) || seldom_parted && is_jumbled(&pieces.concat())
}

/// Whether digits and cases alternate as they do by chance. In random text about 4 characters in 10 start a number,
/// end one or go from lower to upper case; in `cudaErrorCompatNotSupportedOnDevice`, fewer than 2 do.
fn is_jumbled(text: &str) -> bool {
    let changes = |pair: &&[u8]| {
        pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    };
    let has_sizes = pattern!(r"\dx\d+x\d").is_match(text);
    text.len() >= SHORTEST && !has_sizes && text.as_bytes().windows(2).filter(changes).count() * 4 >= text.len()
}
