use crate::model::Cause;
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::WrongResult,
    title: "A computation gave a wrong answer",
    meaning: "`gpuwhy test` ran a small computation whose answer is known, and got another. That points to faulty \
        memory, a card that is overclocked or too hot, or libraries of mixed versions.",
    advice: "Restart, undo any overclocking, and run the test again. If it stays wrong on one GPU only, that card is \
        faulty.",
    area: Area::Settings,
    ..Cause::BLANK
};
