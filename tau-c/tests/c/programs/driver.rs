//! Calls C, which calls back. It is built as a program and as a library.

mod everything;

#[cfg(feature = "linked")]
use tau_c as _;

unsafe extern "C" {
    safe fn kernel(back: extern "C" fn());
}

extern "C" fn back() {
    tau::scope!("back", group = FIELD);
    tau::event!("depth", 3);
    tau::scope!("unselected", group = IO);
}

#[unsafe(no_mangle)]
pub extern "C" fn drive() {
    let timer = tau::timer!("drive");
    timer.start();
    kernel(back);
    kernel(back);
    timer.stop();
    if std::env::var_os("USE_EVERYTHING").is_some() {
        everything::run();
    }
}

pub fn main() {
    tau::scope!("main");
    tau::init();
    drive();
}
