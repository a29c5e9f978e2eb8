//! What particular packages say in their own words, each with its causes and what mends it.
//!
//! A symptom knows more than the general rules, and takes the place of what those make of the same line.

mod add_ons;
mod amd;
pub mod answers;
mod apple;
mod builds;
mod code;
pub mod downloads;
mod families;
mod graphics;
pub mod installers;
mod intel;
pub mod kinds;
mod libraries;
mod links;
mod machines;
mod memory;
mod programs;
mod releases;
mod row;
mod servers;
mod statuses;
mod tools;

pub use memory::LESS_RAM;
pub use row::{Advice, Symptom};
pub use tools::MSVC;

use crate::logs::Message;

const TABLES: [&[Symptom]; 20] = [
    amd::ROWS,
    apple::ROWS,
    intel::ROWS,
    libraries::ROWS,
    releases::ROWS,
    machines::ROWS,
    graphics::ROWS,
    servers::ROWS,
    add_ons::ROWS,
    builds::ROWS,
    installers::ROWS,
    downloads::ROWS,
    code::ROWS,
    links::ROWS,
    memory::ROWS,
    tools::ROWS,
    programs::ROWS,
    answers::ROWS,
    statuses::ROWS,
    families::ROWS,
];

pub fn all() -> impl Iterator<Item = &'static Symptom> {
    TABLES.into_iter().flatten()
}

pub fn messages() -> impl Iterator<Item = &'static Message> {
    all().map(|symptom| &symptom.message)
}
