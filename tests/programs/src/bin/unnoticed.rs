//! Says what a program of one thread can notice of the runtime's threads.
#![allow(unsafe_code)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod linux {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::time::{Duration, Instant};

    const NOBODY: u32 = 65534;

    struct Counting;

    static BY_OTHER_THREADS: AtomicU64 = AtomicU64::new(0);

    // SAFETY: all the work is left to the system's allocator, and the other calls take no argument.
    unsafe impl GlobalAlloc for Counting {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            // SAFETY: as above.
            unsafe {
                BY_OTHER_THREADS.fetch_add((libc::gettid() != libc::getpid()).into(), SeqCst);
                System.alloc(layout)
            }
        }

        unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
            // SAFETY: as above.
            unsafe { System.dealloc(pointer, layout) }
        }
    }

    #[global_allocator]
    static ALLOCATOR: Counting = Counting;

    fn step(n: u64) {
        tau::scope!("step");
        drop(std::hint::black_box(vec![n; 1000]));
    }

    /// The users of all the process's threads.
    fn users() -> Vec<String> {
        let status = |task: std::fs::DirEntry| std::fs::read_to_string(task.path().join("status"));
        let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten().flat_map(status);
        let line = |text: String| text.lines().find(|it| it.starts_with("Uid:")).map(str::to_owned);
        tasks.filter_map(line).collect()
    }

    pub fn main() {
        for _ in 0..3 {
            let began = Instant::now();
            (0..).take_while(|_| began.elapsed() < Duration::from_millis(80)).for_each(step);
            std::thread::sleep(Duration::from_millis(30));
            // SAFETY: the name is a C string, and this library has no constructor that matters.
            unsafe { libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW) };
        }
        // SAFETY: the symbol is a byte. Only root may change its user, and others get an error.
        let is_single = unsafe {
            libc::setuid(NOBODY);
            let flag = libc::dlsym(libc::RTLD_DEFAULT, c"__libc_single_threaded".as_ptr());
            flag.cast::<u8>().as_ref().is_none_or(|&flag| flag != 0)
        };
        let (began, has_one_user) =
            (Instant::now(), || users().windows(2).all(|it| it[0] == it[1]));
        while !has_one_user() && began.elapsed() < Duration::from_secs(20) {
            std::thread::sleep(Duration::from_millis(10));
        }
        let allocations = BY_OTHER_THREADS.load(SeqCst);
        println!(
            "{allocations} allocations, one user: {}, one thread: {is_single}",
            has_one_user()
        );
    }
}

fn main() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    linux::main();
}
