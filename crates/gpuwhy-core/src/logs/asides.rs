//! Systems, GPUs and packages that a text names although the program did not fail on them.
//!
//! People say where it works, and a form or a program's report of its surroundings lists where it does not run.

use std::ops::Range;

use crate::pattern::words;

/// How many bytes on each side of a name are looked at.
const REACH: usize = 200;

/// What a message is the name of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Named {
    /// An operating system, a container or a service. One machine can have several.
    System,
    Hardware,
    /// A package or a program.
    Software,
}

/// Whether the name that stands at `name` in a line is not of the run that the text is about.
pub fn is_aside(named: Named, line: &str, name: Range<usize>) -> bool {
    let line = line.as_bytes();
    // Some wordings start with their preposition.
    let preposition = words!(r"^(?:on|in|inside|under|using|with) (?:an? |the |my )?").find(&line[name.clone()]);
    let name = name.start + preposition.map_or(0, |words| words.end())..name.end;
    let before = &line[name.start.saturating_sub(REACH)..name.start];
    let onward = &line[name.start..line.len().min(name.end + REACH)];
    let after = &onward[name.len()..];
    if is_boilerplate(before, after) {
        return true;
    }
    let is_ruled_out = match named {
        Named::Software => return false,
        Named::System => {
            is_denied(before, after) || is_no_system(before, onward) || is_notebooks_origin(before, onward)
        }
        Named::Hardware => {
            is_in_processors_name(before, onward) || is_either_maker(before, onward) || is_no_chip(onward)
        }
    };
    is_ruled_out || is_switched_off(after) || is_supposed(before, after) || is_where_it_works(named, before, after)
}

/// What a form, a usage line or a list of optional packages has, whatever the machine is.
fn is_boilerplate(before: &[u8], after: &[u8]) -> bool {
    let opens = words!(concat!(
        // A box that is not ticked, a form's comment or example, an option in a usage line, and a browser's own name.
        r"^\s*[-*]? ?\[ \]|<!--[^>]*$|[(\[]e\.?g\b[^)\]]*$|\[--[^\]]*$|\bMozilla/\d\.0 \([^)]*$",
        // torchrun's note on either system.
        r"|\bwindows or $",
    ));
    let is_absent = words!(concat!(
        r"^\w*(?: version)?(?: \([^)]*\))? ?: (?:not installed|n/a)(?: \(na\))?\s*$",
        r"|^[\w-]*: markers .*don't match your"
    ));
    opens.is_match(before) || is_absent.is_match(after)
}

/// A pointer for those who have it, or the question whether it would help.
fn is_supposed(before: &[u8], after: &[u8]) -> bool {
    let is_pointer = words!(r"(?:^|[.;] )for $").is_match(before)
        && words!(r"^[\w ]{0,20}, (?:please )?(?:see|refer)\b").is_match(after);
    is_pointer || words!(r"\bwould (?:\w+ or )?$").is_match(before) && words!(r"^[\w ]{0,20} help\b").is_match(after)
}

/// The name is a question's or a setting's, and the answer is no.
fn is_switched_off(after: &[u8]) -> bool {
    words!(r#"^\w*(?: \w+)?["']? ?[?:=][ :*]*(?:no|false|none)(?:[,;)}]|\W*$)"#).is_match(after)
}

/// A package or a module that is named after a system, or a hosted notebook that is run at home.
fn is_no_system(before: &[u8], onward: &[u8]) -> bool {
    let is_package = before.is_empty() && words!(r"^(?:docker|kubernetes|slurm)[\w-]*(?:==|  +)\d+\.").is_match(onward);
    is_package
        || words!(r"^slurm\.py\b").is_match(onward)
        || words!(r"^(?:google )?(?:coll?ab|kaggle)(?: \w+){0,2} (?:locally|on my (?:own|local)\b)").is_match(onward)
}

/// A link to Colab, a project's badge, or the notebook that the code is taken from.
fn is_notebooks_origin(before: &[u8], onward: &[u8]) -> bool {
    let origin = words!(concat!(
        r"(?:\bopen in|\b(?:adapted|copied|downloaded|exported|taken|converted) (?:\w+ ){0,3}from|\bbased on)",
        r" (?:(?:the|an?|this|your|official|google) )*$",
    ));
    let is_link = words!(r"^colab(?:\.research\.google\.com|-badge)").is_match(onward);
    is_link || words!("^colab").is_match(onward) && origin.is_match(before)
}

/// Disks and cloud machines have the names of Apple's chips too.
fn is_no_chip(onward: &[u8]) -> bool {
    words!(r"^m\d(?:\.\w| (?:ssd|nvme|drive|disk|slot|adapter|instance|port|to\b))").is_match(onward)
}

/// Most of AMD's processors have graphics in their name, also in a laptop whose GPU is NVIDIA's. Those with a Radeon 8000
/// are sold without a card.
fn is_in_processors_name(before: &[u8], onward: &[u8]) -> bool {
    words!(r"\b(?:model name|cpu|processor|name)\W+(?:amd )?ryzen .{0,30}(?:with|w/) $").is_match(before)
        && !words!(r"^radeon 8\d{3}s").is_match(onward)
}

/// As in "no NVIDIA/AMD GPU".
fn is_either_maker(before: &[u8], onward: &[u8]) -> bool {
    words!(r"\bnvidia(?: ?/ ?| or )$").is_match(before) && words!(r"^amd ").is_match(onward)
}

fn is_denied(before: &[u8], after: &[u8]) -> bool {
    let denial = words!(concat!(
        r"(?:\b(?:i|we)(?: am|'m| are|'re) not(?: using| running)?(?: on| in| inside| under)?",
        r"|\b(?:i|we) (?:do not|don't|cannot|can't|would rather not)(?: want to)? (?:use|install)",
        r"|(?:^|[,(] ?)(?:no|not)|\binstead of|\bplease use|\b(?:have not|haven't) tried|\bif you(?: are|'re)? (?:using|use|on|in)|\bshould i (?:use|try)|\bdo i (?:need|have to use))",
        r" (?:an? |google )?(?:\w+ (?:or|nor) )?$",
    ));
    // "It works without WSL" says that it fails there.
    let says_works = |text| words!(r"\bwork(?:s|ed)\b|\bfine\b").is_match(text);
    let does_without = words!(r"\bwithout (?:using )?(?:an? )?$").is_match(before);
    denial.is_match(before) || does_without && !says_works(before) && !says_works(after)
}

/// Praise alone is not enough: "PyTorch works in WSL" is mostly followed by what does not work there.
fn is_where_it_works(named: Named, before: &[u8], after: &[u8]) -> bool {
    let praise = words!(concat!(
        r"(\b(?:but|while|whereas|although|though) (?:it|this|everything) |\bthe (?:exact )?same (?:[\w.-]+ ){1,2})?",
        r"\b(?:work(?:s|ed)|(?:runs|ran)(?: just)? (?:fine|well|perfectly|correctly|without \w+))(?: \w+){0,3}?",
        r" (?:on|in|under|inside|with) (?:(?:an?|the|my|our) )?(?:[\w-]+ ){0,2}$",
    ));
    let Some(praise) = praise.captures(before) else { return false };
    let says = |words: &regex::bytes::Regex| praise.get(0).is_some_and(|whole| words.is_match(whole.as_bytes()));
    let is_negated = words!(r"(?:\bnever|\bnot|n't|\bnothing|\bneither|\bno longer) work\w+[^.;,]*$").is_match(before);
    let is_same_place = words!(r"^[^.;]*\b(?:until|before|same)\b").is_match(after);
    if is_negated || is_same_place || says(words!(r"\b(?:not|but (?:on|in|with)|other)\b")) {
        return false;
    }
    praise.get(1).is_some() || turns_elsewhere(named, after)
}

/// Whether the words go on to another machine, or to another system or GPU in place of this one.
fn turns_elsewhere(named: Named, after: &[u8]) -> bool {
    let Some(turn) = words!(r"\b(?:but|while|whereas|however)\b|[.;] ").find(after) else { return false };
    let machine = words!(concat!(
        r"\blocally\b|\b(?:on|in) (?:google )?(?:coll?ab|kaggle)\b|\bon (?:my|our|the|an?|another) (?:own |local |new |other |home )?",
        r"(?:pc|laptop|desktop|workstation|server|cluster|computer|mac\w*book|mac|jetson)\b|\bon (?:my|our) (?:own |local )?machine",
    ));
    let other = match named {
        Named::System => words!(
            r"\b(?:on|in|under) (?:native )?(?:windows|linux|ubuntu|debian|fedora|macos|wsl|the host)|\bnatively"
        ),
        _ => words!(r"\b(?:on|with) (?:\w+ ){0,3}(?:[rg]tx|rx|radeon|arc|tesla|quadro|[ahv]\d00|[1-5]0[5-9]0)"),
    };
    let rest = &after[turn.end()..];
    machine.is_match(rest) || other.is_match(rest)
}
