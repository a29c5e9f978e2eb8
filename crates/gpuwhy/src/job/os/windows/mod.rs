pub mod inspect;
pub mod output;
pub mod relay;
pub mod signals;
pub mod terminal;
