//! Hearing from threads, and ending them.

use std::sync::mpsc::Sender;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// A callback that sends each value to a channel, as an event.
pub fn sender<T, E>(to: &Sender<E>, event: fn(T) -> E) -> impl Fn(T) + use<T, E> {
    let to = to.clone();
    move |value| drop(to.send(event(value)))
}

/// Whether a thread that has been told to end does so soon. One that is stuck in the driver never will.
pub fn join_soon(thread: JoinHandle<()>) -> bool {
    let since = Instant::now();
    while !thread.is_finished() && since.elapsed() < Duration::from_millis(100) {
        std::thread::sleep(Duration::from_millis(1));
    }
    thread.is_finished() && thread.join().is_ok()
}
