use crate::model::Cause;
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::CheckContradicted,
    title: "The real framework did not do what `check` predicts",
    meaning: "`check` reads files and asks the driver. `test` runs the framework, and `fix` imports it after a change. \
        Where they differ, the framework is right.",
    advice: "Believe the framework; `gpuwhy fix --undo` takes a change back. Please report it, with the file from \
        `gpuwhy snapshot -o FILE`.",
    area: Area::Settings,
    ..Cause::BLANK
};
