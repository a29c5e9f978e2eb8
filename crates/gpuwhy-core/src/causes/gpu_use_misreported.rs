use crate::model::Cause;
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::GpuUseMisreported,
    title: "Ollama says that a model is on the GPU, and it is not",
    meaning: "`ollama ps` shows where the server planned to put a model. If its backend then fails to load or to start, the \
        model runs on the CPU and the line still says \"100% GPU\". gpuwhy holds it against the driver's list of \
        processes, the libraries that the runner has loaded, and the backend's own faults.",
    advice: "Mend the fault that keeps the backend from working, and restart the server.",
    area: Area::Model,
    ..Cause::BLANK
};
