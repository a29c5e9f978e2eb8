//! Quotes that have become part of a variable's value.

pub const KEPT_QUOTES: &str =
    "the quotes are part of the value: cmd's `set X=\"0\"` keeps them, and so does Docker's `--env-file`";

/// What is inside a value's quotes, if it has any.
pub fn unquoted(value: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| value.trim_end().strip_prefix(quote)?.strip_suffix(quote))
}
