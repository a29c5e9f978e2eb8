use crate::model::Cause;
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::TextCutShort,
    title: "The end of the text could not be read",
    meaning: "The compressed file or the notebook is damaged, or is still being written. What came before the damage \
        was read.",
    advice: "Copy the file again once it is complete.",
    area: Area::Settings,
    ..Cause::BLANK
};
