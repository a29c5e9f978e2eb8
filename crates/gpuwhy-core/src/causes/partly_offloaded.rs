use crate::model::Cause;
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::PartlyOffloaded,
    title: "Only part of a model is on the GPU",
    meaning: "Ollama and llama.cpp put as many of a model's layers on the GPU as fit, and compute the rest on the CPU, which \
        then sets the pace. A model takes memory for its weights and for its context, and Ollama chooses a longer \
        context on a larger card.",
    advice: "Shorten the context, free the GPU's memory, or take a smaller or more quantized model.",
    area: Area::Model,
    ..Cause::BLANK
};
