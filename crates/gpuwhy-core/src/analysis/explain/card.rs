//! The GPU that a text names, in a table, a message or a sentence.

use super::read::prose;
use crate::logs::asides::{Named, is_aside};
use crate::logs::{Log, Match, Seen};
use crate::pattern::pattern;
use crate::text::unique;
use crate::vendors::amd::{self, products, targets};
use crate::vendors::nvidia::messages::{CAPABILITY, NVIDIA_CARD, SMI_GPU};
use crate::vendors::nvidia::products::capability_of;
use crate::version::Capability;

/// As `8.6`, as `86`, or as two numbers.
fn capability(line: &Match) -> Option<Capability> {
    let first = line.version(0)?;
    let found = match (line.version(1), first.part(1)) {
        (Some(minor), _) => Capability { major: first.major(), minor: minor.major() },
        (None, None) if first.major() >= 30 => Capability::sm(first.major()),
        _ => Capability { major: first.major(), minor: first.pair().1 },
    };
    ((2..20).contains(&found.major) && found.minor < 10).then_some(found)
}

fn nvidia_product(line: &Match) -> Option<(&str, Capability)> {
    let name = pattern!(
        r"(?i)\b(?:(?:Quadro )?RTX ?(?:PRO |A)?\d{3,4}(?: Ada| Blackwell| Pro)?|GTX? ?\d{3,4}M?|GeForce (?:\d{3}MX?|\d{4})|TITAN (?:RTX|V|Xp)|MX ?\d{3}|(?:Tesla|NVIDIA|Quadro) [A-Z]{1,2}\d{1,4}[GS]?|[AHV]100|G?H200|GB200|GB10|DGX Spark|L40S|A10G|50[6-9]0)"
    );
    let text = line.excerpt.raw();
    // A message can name the cards that would do.
    let is_own = |at: usize| {
        !pattern!(r"(?i)support\w* on|or newer|or later|requires|series")
            .is_match(&text[at.saturating_sub(30)..text.ceil_char_boundary(at + 24)])
    };
    let mut names = name
        .find_iter(text)
        .filter(|name| !is_aside(Named::Hardware, text, name.range()))
        .filter(|name| text.is_char_boundary(name.start().saturating_sub(30)) && is_own(name.start()));
    let with_capability = |name| Some((name, capability_of(name)?));
    names.find_map(|name| with_capability(name.as_str())).or_else(|| with_capability(prose::bare_card(text)?.1))
}

/// Its name and its capability.
pub fn nvidia(log: &Log) -> Option<Seen<'_, (&str, Capability)>> {
    let listed = log.first(SMI_GPU).and_then(|line| Some(((line.value(0), capability_of(line.value(0))?), line)));
    let named = listed.or_else(|| log.all(NVIDIA_CARD).iter().find_map(|line| Some((nvidia_product(line)?, line))));
    let Some((stated, line)) = log.all(CAPABILITY).iter().find_map(|line| Some((capability(line)?, line))) else {
        return named;
    };
    let name = named.filter(|((_, own), _)| *own == stated).map_or("the GPU", |((name, _), _)| name);
    Some(((name, stated), line))
}

fn amd_product(line: &Match) -> Option<String> {
    let name = pattern!(
        r"(?i)(?:RX|Radeon|\(TM\)|PRO) ?[WR]?\d{3,4}[MS]?\b|RX ?\d{4}|\b[5-9]\d[05]0 ?(?:XT|GRE)|\bMI\d{2,3}[XA]?\b|Radeon VII|\b[678][468]0M\b"
    );
    let target = |name: &str| products::parse(name).or_else(|| products::parse(&format!("Radeon {name}")))?.target;
    name.find_iter(line.excerpt.raw()).find_map(|name| target(name.as_str()))
}

/// The target of AMD's GPU: a card's before that of a processor's graphics.
pub fn amd_target(log: &Log) -> Option<String> {
    let of = |message| {
        let names = log
            .all(message)
            .iter()
            .map(|line: &Match| format!("gfx{}", line.value(0).split(['.', '-', '_']).next().unwrap_or_default()));
        unique(names.filter(|target| targets::is_known(target)))
    };
    // A longer list is of those that a build has.
    let mentioned = Some(of(amd::ANY_TARGET)).filter(|all| all.len() <= 2).unwrap_or_default();
    let products = log.all(amd::GPU).iter().filter_map(amd_product);
    let all = of(amd::OWN_TARGET).into_iter().chain(products).chain(mentioned);
    all.min_by_key(|target| targets::is_integrated(target))
}
