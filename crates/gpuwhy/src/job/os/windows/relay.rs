//! A helper process that passes a job's error output on, and gives gpuwhy a copy. It ends when the job's output does,
//! and so goes on if gpuwhy dies.

use std::io::{self, Read, Write};

pub const HELPER: &str = "--relay-output-in-this-process";

pub fn serve() -> ! {
    let _ = super::signals::catch(|_| {});
    let (mut buffer, mut copy) = (vec![0; 64 << 10], io::stdout());
    while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
        if io::stderr().write_all(&buffer[..count]).is_err() {
            // The reader has gone, and the job is to learn of it.
            break;
        }
        let _ = copy.write_all(&buffer[..count]).and_then(|()| copy.flush());
    }
    std::process::exit(0)
}
