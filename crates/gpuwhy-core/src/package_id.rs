//! The name of a package that uses a GPU.

use internment::Intern;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// The name that follows `import`, such as `torch`. It need not be one that this release of gpuwhy knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct PackageId(pub &'static str);

impl PackageId {
    pub const fn module(self) -> &'static str {
        self.0
    }

    /// `None` if no package can have this name.
    pub fn named(name: &str) -> Option<Self> {
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        is_name.then(|| Self(Intern::<str>::from(name).as_ref()))
    }
}

impl<'de> Deserialize<'de> for PackageId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        Self::named(&name).ok_or_else(|| D::Error::custom(format!("{name:?} is not the name of a package")))
    }
}
