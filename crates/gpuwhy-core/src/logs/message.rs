//! Something that a text can show, and the wordings that show it. `template` describes their notation.
//!
//! Sources of all wordings: the strings and sources of the packages' wheels, `libcudart`'s error texts, and public bug
//! reports.

use crate::logs::asides::Named;
use crate::package_id::PackageId;
use crate::report::CauseId;

/// Declares a constant for each row, and `MESSAGES` with all of them. A row is a name, its wordings, and any of the
/// methods of `Message`. One without wordings is read from a table, or from a question and its answer.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident [$($wording:literal),* $(,)?] $(.$method:ident($($argument:expr),*))*;)*) => {
        $(
            $(#[$doc])*
            pub const $name: &Message =
                &Message::new(concat!(module_path!(), stringify!($name)), &[$($wording),*])
                    $(.$method($($argument),*))*;
        )*
        pub const MESSAGES: &[&Message] = &[$($name),*];
    };
}
pub(crate) use messages;

#[derive(Debug)]
pub struct Message {
    /// Tells it from every other.
    pub key: &'static str,
    pub wordings: &'static [&'static str],
    /// The error numbers that stand for it.
    pub codes: &'static [i32],
    /// Whether its value is an error number, and so stands for the message that has that number.
    pub holds_code: bool,
    pub shows: Option<(PackageId, Shown)>,
    /// The finding's words, if it shows its cause wherever it stands. Any other message is weighed in `explain`.
    pub summary: Option<&'static str>,
    pub alternatives: &'static [CauseId],
    /// Whether it ends a program, even where the text shows no exception.
    pub crashes: bool,
    /// Whether it does no harm, so that its line is taken for no unknown error.
    pub is_harmless: bool,
    /// The variable that is at fault.
    pub blames: Option<&'static str>,
    /// Which first values count. It keeps a flood of others from crowding those out.
    pub keeps: Option<fn(&str) -> bool>,
    /// The words that give it another meaning where they follow it directly, in lower case.
    pub not_before: &'static [&'static str],
    /// What it is the name of, if a text may name that in passing.
    pub names: Option<Named>,
}

/// What a message says of a package.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    Present,
    HasGpu,
    NoGpu,
}

impl Message {
    pub const fn new(key: &'static str, wordings: &'static [&'static str]) -> Self {
        Self {
            key,
            wordings,
            codes: &[],
            holds_code: false,
            shows: None,
            summary: None,
            alternatives: &[],
            crashes: false,
            is_harmless: false,
            blames: None,
            keeps: None,
            not_before: &[],
            names: None,
        }
    }

    pub const fn codes(self, codes: &'static [i32]) -> Self {
        Self { codes, ..self }
    }

    pub const fn holds_code(self) -> Self {
        Self { holds_code: true, ..self }
    }

    pub const fn shows(self, package: PackageId, what: Shown) -> Self {
        let names = if matches!(what, Shown::Present) { Some(Named::Software) } else { None };
        Self { shows: Some((package, what)), names, ..self }
    }

    pub const fn means(self, summary: &'static str) -> Self {
        Self { summary: Some(summary), ..self }
    }

    /// The less likely causes that print it too.
    pub const fn or_else(self, alternatives: &'static [CauseId]) -> Self {
        Self { alternatives, ..self }
    }

    pub const fn blames(self, variable: &'static str) -> Self {
        Self { blames: Some(variable), ..self }
    }

    pub const fn keeps(self, test: fn(&str) -> bool) -> Self {
        Self { keeps: Some(test), ..self }
    }

    pub const fn not_before(self, not_before: &'static [&'static str]) -> Self {
        Self { not_before, ..self }
    }

    pub const fn names_system(self) -> Self {
        Self { names: Some(Named::System), ..self }
    }

    pub const fn names_software(self) -> Self {
        Self { names: Some(Named::Software), ..self }
    }

    pub const fn names_hardware(self) -> Self {
        Self { names: Some(Named::Hardware), ..self }
    }

    pub const fn crashes(self) -> Self {
        Self { crashes: true, ..self }
    }
}

pub const fn is_kept(c: char) -> bool {
    c.is_ascii_graphic() && !matches!(c, '\'' | '"' | '`' | '*' | '|')
}

/// A phrase in the form in which texts are compared.
pub fn squeeze(phrase: &str) -> String {
    phrase.chars().filter(|c| is_kept(*c)).map(|c| c.to_ascii_lowercase()).collect()
}
