//! Finding an environment's add-ons, and loading each as its Python code would.

mod describe;
mod inventory;
mod load;
mod source;

pub use describe::describe;
pub use inventory::{Inventories, Inventory, of_files};
pub use load::{Loaded, Loader};
