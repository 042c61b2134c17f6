//! CUDA in an unedited Rust program that loads the driver at run time, as cudarc does.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

use tau_testkit::{command, nvidia_folder, stdout_of, workspace};

use crate::project::{Project, calls, paths_to};

const FILES: &str = r#"//- ws/Cargo.toml
[package]
name = "sim"
edition = "2024"
//- ws/src/main.rs
use std::ffi::{CStr, c_char};

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: i32) -> usize;
    fn dlsym(library: usize, name: *const c_char) -> usize;
}

fn driver<F>(name: &CStr) -> F {
    unsafe { std::mem::transmute_copy(&dlsym(dlopen(c"./libcuda.so.1".as_ptr(), 2), name.as_ptr())) }
}

fn solve(kernel: usize) {
    type Launch = extern "C" fn(usize, u32, u32, u32, u32, u32, u32, u32, usize, &&u64, usize) -> i32;
    assert_eq!(driver::<Launch>(c"cuLaunchKernel")(kernel, 2, 1, 1, 64, 1, 1, 0, 0, &&1000, 0), 0);
}

fn main() {
    let (mut context, mut kernel) = (0, 0);
    driver::<extern "C" fn(u32) -> i32>(c"cuInit")(0);
    driver::<extern "C" fn(&mut usize, i32) -> i32>(c"cuDevicePrimaryCtxRetain")(&mut context, 0);
    driver::<extern "C" fn(usize) -> i32>(c"cuCtxSetCurrent")(context);
    let find = driver::<extern "C" fn(&mut usize, usize, *const c_char) -> i32>(c"cuModuleGetFunction");
    find(&mut kernel, 0, c"saxpy".as_ptr());
    for _ in 0..5000 {
        solve(kernel);
    }
    driver::<extern "C" fn() -> i32>(c"cuCtxSynchronize")();
}
"#;

#[test]
fn kernels_appear_under_the_functions_that_launched_them() {
    let Some(nvidia) = nvidia_folder("include/cupti.h") else { return };
    let project = Project::new(FILES);
    let mut compiler = command("cc", &project.folder);
    compiler.arg(workspace().join("tools/cli/tests/gpu/stand_in.c"));
    compiler.args(["-shared", "-fPIC", "-o", "libcuda.so.1", "-I"]).arg(nvidia.join("include"));
    stdout_of(&mut compiler);
    stdout_of(project.cargo_tau("run").env("TAU_CUPTI", project.folder.join("libcuda.so.1")));

    let (profile, kernel) = (project.latest_run(), "saxpy [grid 2, block 64]");
    assert_eq!((calls(&profile)[kernel], calls(&profile)["cuCtxSynchronize"]), (5000, 1));
    let path = ["cuLaunchKernel", "sim::solve", "sim::main", ".TAU application"];
    assert_eq!(paths_to(&profile, kernel), [path]);
}
