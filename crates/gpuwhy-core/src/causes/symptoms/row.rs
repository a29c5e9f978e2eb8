//! One row of the tables of symptoms.

use crate::logs::{Log, Message, setting};
use crate::package_id::PackageId;
use crate::report::CauseId;

/// A step. It starts with its description.
#[derive(Clone, Copy, Debug)]
pub enum Advice {
    /// With what follows `pip install`, parted by spaces.
    Install(&'static str, &'static str),
    Remove(&'static str, &'static str),
    /// With a variable and its value.
    Set(&'static str, &'static str, &'static str),
    Unset(&'static str, &'static str),
    /// With a program and its arguments, parted by spaces.
    Run(&'static str, &'static str),
    Say(&'static str),
}

#[derive(Debug)]
pub struct Symptom {
    pub message: Message,
    /// The likeliest first.
    pub causes: &'static [CauseId],
    pub summary: &'static str,
    /// The package that prints it, if only one does.
    pub by: Option<PackageId>,
    /// The causes that the general rules see in the lines which come with it.
    pub accounts_for: &'static [CauseId],
    pub holds: fn(&Log) -> bool,
    /// Whether it counts only where no other error is found.
    pub is_vague: bool,
    /// Whether it counts only where not even a missing GPU is.
    pub is_family: bool,
    pub is_warning: bool,
    /// Whether it leaves the verdict open in a text where it does not hold.
    pub is_failed_call: bool,
    /// Whether only a program that wants NVIDIA's CUDA prints it.
    pub wants_cuda: bool,
    /// Empty for the usual advice for its cause and its package.
    pub steps: &'static [Advice],
    pub otherwise: &'static [Advice],
    /// What tells its causes apart, where a check of the machine would not.
    pub settled_by: Option<Advice>,
}

/// A symptom that ends the program.
pub const fn row(causes: &'static [CauseId], summary: &'static str, wordings: &'static [&'static str]) -> Symptom {
    Symptom { message: Message::new(wordings[0], wordings).crashes(), ..unworded(causes, summary) }
}

/// A symptom that is not found by its wordings.
pub const fn unworded(causes: &'static [CauseId], summary: &'static str) -> Symptom {
    Symptom {
        message: Message::new(summary, &[]),
        causes,
        summary,
        by: None,
        accounts_for: &[],
        holds: |_| true,
        is_vague: false,
        is_family: false,
        is_warning: false,
        is_failed_call: false,
        wants_cuda: false,
        steps: &[],
        otherwise: &[],
        settled_by: None,
    }
}

impl Symptom {
    pub const fn by(self, module: &'static str) -> Self {
        Self { by: Some(PackageId(module)), ..self }
    }

    /// CUDA's numbers for it.
    pub const fn codes(self, codes: &'static [i32]) -> Self {
        Self { message: self.message.codes(codes), ..self }
    }

    pub const fn goes_on(self) -> Self {
        Self { message: Message { crashes: false, ..self.message }, ..self }
    }

    pub const fn warning(self) -> Self {
        Self { is_warning: true, ..self.goes_on() }
    }

    pub const fn vague(self) -> Self {
        Self { is_vague: true, ..self }
    }

    pub const fn family(self) -> Self {
        Self { is_family: true, ..self.vague() }
    }

    pub const fn for_cuda(self) -> Self {
        Self { wants_cuda: true, ..self }
    }

    pub const fn when(self, holds: fn(&Log) -> bool) -> Self {
        Self { holds, ..self }
    }

    /// Only in a text with an exception or a crash, since programs also log it for what they only try.
    pub const fn when_crashed(self) -> Self {
        self.when(|log| log.has(setting::CRASH))
    }

    /// The same for a call that has failed on the GPU. Without a crash, the text does not show what has become of the work.
    pub const fn failed_call(self) -> Self {
        Self { is_failed_call: true, ..self.when_crashed() }
    }

    pub const fn accounts_for(self, accounts_for: &'static [CauseId]) -> Self {
        Self { accounts_for, ..self }
    }

    pub const fn fix(self, steps: &'static [Advice]) -> Self {
        Self { steps, ..self }
    }

    pub const fn or(self, otherwise: &'static [Advice]) -> Self {
        Self { otherwise, ..self }
    }

    pub const fn settled_by(self, step: Advice) -> Self {
        Self { settled_by: Some(step), ..self }
    }
}
