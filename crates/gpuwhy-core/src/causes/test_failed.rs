use crate::model::Cause;
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::TestFailed,
    title: "The test did not pass, and gpuwhy does not know why",
    meaning: "A step of `gpuwhy test` crashed, ran out of time or found no GPU, and neither its output nor a check \
        of the machine names a known cause.",
    advice: "Search for the error's own words. If it only ran out of time, give it longer with `--time-limit`.",
    area: Area::Settings,
    ..Cause::BLANK
};
