//! What people write around the output that they paste. Their words come in too many forms for a list of wordings.

use regex::bytes::Regex;

use crate::logs::asides::{Named, is_aside};
use crate::logs::{Line, Log, Message, setting};
use crate::packages::programs;
use crate::pattern::{pattern, words};
use crate::vendors::nvidia::messages::NVIDIA_CARD;

macro_rules! gpu {
    () => {
        r"(?:gpus?|cuda|(?:graphics|video|nvidia) cards?|(?:geforce|rtx|gtx) ?\d*)\b"
    };
}

/// Where a sentence says that the GPU is not used.
fn complaint(text: &str) -> Option<usize> {
    let words = words!(concat!(
        // "does not pick up my card", "cannot get it to use the GPU"
        r"(?:\bnot|n(?:'|’)t|\bnever|cannot|\b(?:unable|fails?|failed|refuses?) to) (?:able to |seem to |appear to |even )?",
        r"(?:get (?:[\w.-]+ ){1,3}to )?(?:us(?:e|es|ing)|utili[sz]\w+|detect\w*|sees?|finds?|recogni[sz]\w+|pick\w* up|access",
        r"|make use of|(?:run|work|train)(?:s|n?ing)? (?:on|with)) (?:the |my |any |an? )?(?:nvidia )?",
        gpu!(),
        r"(?:[.,;!?]|$| \d+ ?gb| (?:on|in|at|and|but|for|with|when|while|although|even|after|any|acceleration|ti|under|during|despite)\b)",
        r"|\b(?:sees|detects|finds|uses|ignores) no ",
        gpu!(),
        r"|\b(?:seems|appears) not to use (?:the |my )?gpu|\bfinds no xpu",
        r"|\bignores (?:the|my) ",
        gpu!(),
        // "the card is never used"
        r"|\b(?:",
        gpu!(),
        r"(?: acceleration)?|(?:the|my) card)(?: and it)? (?:is not|isn(?:'|’)t|is never|never gets|was not|does not get) (?:being )?",
        r"(?:used|utili[sz]ed|recogni[sz]ed|picked up|touched)\b",
        r"|\bgpu (?:acceleration|support) (?:does not|doesn(?:'|’)t|is not|isn(?:'|’)t) work|\bgpu (?:stays|remains) (?:idle|unused)",
        // A title's "RTX 3060 not detected", and "the GPU option does not work"
        r"|\b(?:gpus?|(?:graphics|video) card|(?:[rg]tx|rx|radeon|arc)(?: ?[a-z]?\d{3,4}\w*)?(?: ti| xtx?)?)(?: mode| device)? (?:is |was )?not (?:being )?",
        r"(?:detected|recogni[sz]ed|used|utili[sz]ed|working|showing|listed|in use|detectable|accessible)\b",
        r"|\bgpu(?: mode| option| version)? (?:does not|doesn(?:'|’)t) (?:seem to )?(?:work|appear|show up)\b",
        r"|\b(?:seems|appears) to only use (?:the |my )?cpu\b|\bon (?:an? |the )?cpu,? (?:and )?not (?:on )?(?:an? |the |my )?gpu\b",
        r"|\bcpu (?:usage|utili[sz]ation) instead of (?:the |my )?gpu\b",
        // "the GPU works with PyTorch, but not with JAX", and "PyTorch sees the GPU, but JAX does not."
        r"|\bgpu (?:works|(?:is )?(?:detected|recogni[sz]ed))(?: fine| well)? (?:with|in|by|for) \w+,? but not (?:with|in|by|for) \w",
        r"|\b(?:sees?|uses?|detects?|finds?|recogni[sz]es?) (?:the |my )?gpu(?: fine)?,? (?:but|while|whereas) \w+ (?:does ?n|can ?n?|won)(?:o|'|’)t(?:[.,;!?]|$)",
        // "only works on the CPU"
        r"|\b(?:only|still|always) (?:works|trains|computes) (?:on|with) (?:the )?cpu\b|\bonly (?:the )?cpu is (?:used|listed|shown)",
        r"|\b(?:training|inference|it|everything) (?:stays|remains) on (?:the )?cpu\b|\b(?:runs|running) on (?:the )?cpu,? (?:although|even)",
    ));
    // A program's advice, and a part of the work that is meant to do without.
    let is_no_complaint = pattern!(
        r"(?i)\b(?:if|when|unless) (?:you|it|the|an?)\b[^.]*$|\b(?:do|to|will|should|may|need|we) $|\b(?:i|we) do ?$|\bdo$"
    );
    words.find_iter(text.as_bytes()).map(|found| found.start()).find(|at| !is_no_complaint.is_match(&text[..*at]))
}

/// What says less than a complaint or qualifies one, each with the message that it stands for.
fn hints() -> [(&'static Message, &'static Regex); 7] {
    let on_cpu = words!(concat!(
        r"\b(?:uses|using) (?:the|my) cpu\b|\b(?:runs?|running|trains?|stays?|starts?|keeps)(?: [\w.-]+){0,3} on (?:the|my) cpu\b",
        r"|\bcpu (?:\w+ ){0,2}(?:at (?:full load|(?:9\d|100) ?%)|does all the work)|\bonly the cpu works|\bfound no gpu",
        // Whoever asks how to use the GPU has mostly seen the program do without.
        r"|\b(?:how (?:can|do|could) (?:i|we)|how to|is there (?:a|any) way to) (?:[\w-]+ ){0,5}(?:use|enable|on|to) (?:the |my |an? )?gpu(?:[?.]|$| (?:instead|option|for|with|in|on)\b)",
    ));
    let low_load = words!(concat!(
        r"\bgpu (?:usage|utili[sz]ation|load) (?:is|stays|remains) (?:very )?low\b|\blow gpu (?:usage|utili[sz]ation)",
        r"|\b(?:gpu|card) (?:is|was|seems) (?:(?:barely|hardly) used|idle|unused)|\b(?:barely|hardly) uses (?:the|my) gpu",
    ));
    let some_load = words!(concat!(
        r"\b(?:gpu|cuda) (?:usage|utili[sz]ation|load) (?:(?:is|at|stays|around|about|only) )+(?:[5-9]|[12]\d) ?%",
        r"|\bgpu (?:is )?idle (?:\d\d ?%|most) of the time",
    ));
    let slow = words!(r"\b(?:is|are|runs?|was) (?:very|extremely|really|too|far too|so|painfully) slow");
    let ends = words!(concat!(
        r"\b(?:it|app|application|program|python|process) (?:(?:just |simply |silently |then )?crashes",
        // A healthy program exits too, so these need a word of surprise.
        r"|(?:just|simply|silently|suddenly) (?:closes|shuts down|exits|quits)",
        r"|(?:closes|shuts down|exits|quits) (?:as soon as|immediately|silently|unexpectedly|after \w+ seconds|without (?:a|any) message))\b",
        r"|\b(?:not|n(?:'|’)t) (?:launch|start)(?:ing)? any ?more|\bno longer (?:launches|starts)",
        r"|\b(?:crashes|fails|errors out) (?:on|with|when using) (?:the |my |an? )?(?:\w+ )?(?:gpu|cuda)(?:[.,;!]|$| \W| (?:but|when|with|after|while)\b)",
    ));
    let wrong_results = words!(concat!(
        r"\b(?:black|green) (?:images?|pictures?|outputs?)\b|\b(?:images?|pictures?|outputs?) (?:is|are|comes? out) (?:all |completely |just )?black\b",
        r"|\b(?:(?:bad|wrong|incorrect|garbage) (?:outputs?|results?)|gibberish|nans?) (?:only )?(?:on|with|when using) (?:the |my )?(?:gpu|cuda)\b",
    ));
    let on_integrated = words!(concat!(
        r"\b(?:us(?:es|ing)|(?:run(?:s|ning)|processes) on|picks|selects) (?:the |my )?(?:intel|integrated|igpu|on-?board)[\w ()-]{0,30}",
        r"(?:,| and)? (?:instead of|rather than|not) (?:on )?(?:the |my )?(?:nvidia|dedicated|discrete|dgpu|[rg]tx|geforce)",
    ));
    [
        (programs::ENDS, ends),
        (programs::WRONG_RESULTS, wrong_results),
        (programs::ON_INTEGRATED, on_integrated),
        (programs::WORRY, on_cpu),
        (programs::LOW_LOAD, low_load),
        (programs::SOME_LOAD, some_load),
        (programs::SLOW, slow),
    ]
}

macro_rules! package {
    () => {
        r"(pytorch|torch|tensorflow|jax|cupy|onnx ?runtime|ollama|llama\.cpp|vllm|sglang|xgboost|lightgbm|paddle|other(?: \w+){1,2})"
    };
}

/// The modules that a sentence says to work or to get the GPU, each with its place. Any other programs are `other`.
fn praised(text: &str) -> impl Iterator<Item = (usize, String)> {
    let words = words!(concat!(
        r"\b",
        package!(),
        r" (?:(?:also|itself|does|do|can|all|and \S+|correctly|successfully) )*",
        r"(?:(?:sees?|uses?|detects?|finds?|recogni[sz]es?|runs? on|has full access to) (?:the |my )?",
        r"(?:(?:gpus?|(?:graphics |video )?card|geforce)\b|[rg]tx|cuda(?:[,;!]|\.?$|\. | [a-z]))|(?:works?|runs?)(?: just)? (?:fine|well|perfectly|correctly|without (?:any |a )?(?:problem|issue|error|trouble)))",
        // "..., while PyTorch does."
        r"|\b(?:while|whereas|but|although|though) ",
        package!(),
        r" (?:does|do|can|works)(?: it)?(?:[.,;!?)]|$)",
        // "The GPU works with PyTorch, but ..."
        r"|\b(?:works|(?:is )?(?:detected|recogni[sz]ed))(?: fine| well)? (?:with|in|by|for) ",
        package!(),
        r",? (?:but|and not|not|while)\b",
    ));
    let is_not_stated = pattern!(
        r"(?i)(?:\b(?:makes?|making|let|have|help|whether|if|sure|check|verify|ensure|can|does|will|should|nor|neither|not|never)|n't)(?: that| the| my)? $|\b(?:expect|want|hop)[^.]*$"
    );
    words.captures_iter(text.as_bytes()).filter_map(move |groups| {
        let (start, name) = (groups.get(0)?.start(), groups.iter().skip(1).flatten().next()?);
        let module = match text[name.range()].to_lowercase().replace(' ', "") {
            name if name == "pytorch" => "torch".into(),
            name if name.starts_with("other") => "other".into(),
            name => name,
        };
        (!is_not_stated.is_match(&text[..start])).then_some((name.start(), module))
    })
}

/// Where a sentence says that an attempt has given what follows.
fn attempt(text: &str) -> Option<usize> {
    let words = words!(concat!(
        r"\b(?:tried|tr(?:y|ying) (?:instead|also)|(?:if|when) i instead|as a workaround)\b.*",
        r"\b(?:but|and|which|then|it|that|i)\b.{0,20}\b(?:gets?|got|gives?|gave|fails with|failed with|(?:results?|resulted) in|leads? to|led to)\b",
    ));
    let found = words.find(text.as_bytes())?;
    let gives_same_error = words!(r"\b(?:same|still)\b").is_match(text.as_bytes());
    (!gives_same_error).then_some(found.start())
}

/// A GeForce card by its number alone, as in "two 2080ti" or "my 4090". A size or a count looks the same without its
/// article or its suffix.
pub fn bare_card(text: &str) -> Option<(usize, &str)> {
    let name = words!(concat!(
        r"(?:^|[ (,])((?:10[5-8]|16[56]|[2-5]0[5-9])0 ?(?:ti|super))\b",
        r"|\b(?:an?|my|the|two|dual|single|nvidia|gpu|gpu:|gpu is) ((?:20[6-8]|[345]0[6-9])0)(?:s?(?:[.,;)] |[.,;)]?$)| (?:gpu|card|laptop|with|and|on|in|\d+ ?gb)\b)",
    ));
    let mut all = name.captures_iter(text.as_bytes()).filter_map(|groups| groups.iter().skip(1).flatten().next());
    let found = all.find(|name| !is_aside(Named::Hardware, text, name.range()))?;
    Some((found.start(), &text[found.range()]))
}

pub fn read(lines: &[&Line], log: &mut Log) {
    for line in lines.iter().filter(|line| !line.source && !line.is_harmless && is_sentence(&line.text)) {
        if let Some((at, name)) = bare_card(&line.text) {
            log.note_at(NVIDIA_CARD, &[name], line, at);
        }
        if line.is_error {
            continue;
        }
        if let Some(at) = complaint(&line.text) {
            log.note_at(programs::COMPLAINT, &[], line, at);
        }
        for (at, module) in praised(&line.text) {
            log.note_at(programs::WORKS_ELSEWHERE, &[&module], line, at);
        }
        if let Some(at) = attempt(&line.text) {
            log.note_at(setting::ATTEMPT, &[&line.number.to_string()], line, at);
        }
        for (message, words) in hints() {
            if let Some(found) = words.find(line.text.as_bytes()) {
                log.note_at(message, &[], line, found.start());
            }
        }
    }
}

/// A line of a log mostly starts with its time or a bracket, and a report's title can start with its kind.
fn is_sentence(text: &str) -> bool {
    let text = text.trim_start_matches([' ', '-', '*']);
    // A heading, unlike most comments in a script, starts with a capital.
    let is_title =
        || pattern!(r"^#+ +[A-Z]|^(?:#+ +)?\[(?i:bug|issue|question|help|\w* ?support)[^\]]*\]").is_match(text);
    text.len() < 2000 && (text.starts_with(char::is_alphabetic) || text.starts_with(['#', '[']) && is_title())
}
