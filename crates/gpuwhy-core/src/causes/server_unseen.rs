use crate::model::Cause;
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::ServerUnseen,
    title: "gpuwhy cannot see how the server runs",
    meaning: "A server has its own user, variables and files, and those of your shell say nothing of them. This one does not \
        answer, belongs to another user and has no unit to read, or is in a container.",
    advice: "Restart a server that does not answer. Otherwise run gpuwhy with `sudo`, or inside the container.",
    area: Area::Server,
    ..Cause::BLANK
};
