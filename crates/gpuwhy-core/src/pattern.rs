//! Regular expressions that are constants.

/// A regular expression that is compiled when it is first needed.
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($source).expect("the pattern is a constant"));
        &*COMPILED
    }};
}
pub(crate) use pattern;
