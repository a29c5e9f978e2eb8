//! One thing that is known, known to be absent, or unknown.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum Fact<T> {
    Known {
        value: T,
        source: String,
    },
    #[default]
    Absent,
    Unknown {
        why: String,
    },
}

impl<T> Fact<T> {
    pub fn known(value: T, source: impl Into<String>) -> Self {
        Self::Known { value, source: source.into() }
    }

    pub fn unknown(why: impl Into<String>) -> Self {
        Self::Unknown { why: why.into() }
    }

    pub fn value(&self) -> Option<&T> {
        self.with_source().map(|(value, _)| value)
    }

    pub fn with_source(&self) -> Option<(&T, &str)> {
        match self {
            Self::Known { value, source } => Some((value, source)),
            _ => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }
}
