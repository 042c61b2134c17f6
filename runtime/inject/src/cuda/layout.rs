//! The parts of CUPTI's and CUDA's headers that are used here. A test compares each with the headers.
//!
//! Records grow at their end with each release, and these fields have stayed where they are in all of
//! CUDA 12 and 13.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};
use std::marker::PhantomData;

/// A field of type `T` at some offset of a C struct.
pub struct Field<T>(pub usize, pub PhantomData<T>);

impl<T> Field<T> {
    pub const fn at(offset: usize) -> Self {
        Self(offset, PhantomData)
    }

    /// # Safety
    /// `record` points to a struct that has this field.
    pub unsafe fn of(self, record: *const c_void) -> T {
        // SAFETY: the caller has promised that.
        unsafe { record.byte_add(self.0).cast::<T>().read_unaligned() }
    }
}

macro_rules! structs {
    ($($module:ident: $c_names:literal { $($name:ident: $type:ty = $c_field:ident @ $offset:literal,)* })*) => {
        $(pub mod $module {
            use crate::cuda::layout::*;
            $(pub const $name: Field<$type> = Field::at($offset);)*
        })*

        /// Each field's structs, name, offset and size.
        #[cfg(test)]
        const FIELDS: &[(&str, &str, usize, usize)] =
            &[$($(($c_names, stringify!($c_field), $offset, size_of::<$type>()),)*)*];
    };
}

structs! {
    activity: "CUpti_Activity" { KIND: u32 = kind @ 0, }
    kernel: "CUpti_ActivityKernel9 CUpti_ActivityKernel10 CUpti_ActivityKernel11 CUpti_ActivityKernel12 \
             CUpti_ActivityKernel13" {
        START: u64 = start @ 16,
        END: u64 = end @ 24,
        DEVICE: u32 = deviceId @ 40,
        STREAM: u32 = streamId @ 48,
        GRID_X: i32 = gridX @ 52,
        GRID_Y: i32 = gridY @ 56,
        GRID_Z: i32 = gridZ @ 60,
        BLOCK_X: i32 = blockX @ 64,
        BLOCK_Y: i32 = blockY @ 68,
        BLOCK_Z: i32 = blockZ @ 72,
        CORRELATION: u32 = correlationId @ 92,
        NAME: *const c_char = name @ 104,
    }
    transfer: "CUpti_ActivityMemcpy5 CUpti_ActivityMemcpy6 CUpti_ActivityMemcpy7 CUpti_ActivityMemset4 \
               CUpti_ActivityMemset5 CUpti_ActivityMemcpyPtoP4 CUpti_ActivityMemcpyPtoP5" {
        BYTES: u64 = bytes @ 8,
        START: u64 = start @ 16,
        END: u64 = end @ 24,
        DEVICE: u32 = deviceId @ 32,
        STREAM: u32 = streamId @ 40,
    }
    copy: "CUpti_ActivityMemcpy5 CUpti_ActivityMemcpy6 CUpti_ActivityMemcpy7" {
        DIRECTION: u8 = copyKind @ 4,
        CORRELATION: u32 = correlationId @ 44,
    }
    fill: "CUpti_ActivityMemset4 CUpti_ActivityMemset5" { CORRELATION: u32 = correlationId @ 44, }
    peer_copy: "CUpti_ActivityMemcpyPtoP4 CUpti_ActivityMemcpyPtoP5" {
        CORRELATION: u32 = correlationId @ 60,
    }
    callback: "CUpti_CallbackData" {
        SITE: u32 = callbackSite @ 0,
        ARGUMENTS: *const c_void = functionParams @ 16,
        RESULT: *const u32 = functionReturnValue @ 24,
        CONTEXT: usize = context @ 40,
        CORRELATION: u32 = correlationId @ 64,
    }
    launch_config: "CUlaunchConfig" { STREAM: usize = hStream @ 32, }
}

macro_rules! constants {
    ($($name:ident: $type:ty = $c_name:ident = $value:literal;)*) => {
        $(pub const $name: $type = $value;)*

        #[cfg(test)]
        const CONSTANTS: &[(&str, u64)] = &[$((stringify!($c_name), $value),)*];
    };
}

constants! {
    KIND_COPY: u32 = CUPTI_ACTIVITY_KIND_MEMCPY = 1;
    KIND_FILL: u32 = CUPTI_ACTIVITY_KIND_MEMSET = 2;
    KIND_KERNEL: u32 = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10;
    KIND_PEER_COPY: u32 = CUPTI_ACTIVITY_KIND_MEMCPY2 = 22;
    HOST_TO_DEVICE: u8 = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD = 1;
    DEVICE_TO_HOST: u8 = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH = 2;
    HOST_TO_ARRAY: u8 = CUPTI_ACTIVITY_MEMCPY_KIND_HTOA = 3;
    ARRAY_TO_HOST: u8 = CUPTI_ACTIVITY_MEMCPY_KIND_ATOH = 4;
    HOST_TO_HOST: u8 = CUPTI_ACTIVITY_MEMCPY_KIND_HTOH = 9;
    PEER_TO_PEER: u8 = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP = 10;
    FLUSH_FORCED: u32 = CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1;
    DRIVER_CALLS: u32 = CUPTI_CB_DOMAIN_DRIVER_API = 1;
    ENTER: u32 = CUPTI_API_ENTER = 0;
    HARDWARE_BUSY: u32 = CUPTI_ERROR_HARDWARE_BUSY = 26;
    HAS_SUBSCRIBER: u32 = CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39;
    LEGACY_STREAM: usize = CU_STREAM_LEGACY = 1;
    PER_THREAD_STREAM: usize = CU_STREAM_PER_THREAD = 2;
    NON_BLOCKING: u32 = CU_STREAM_NON_BLOCKING = 1;
}

/// The test of [`super::calls`] uses this too.
#[cfg(test)]
pub fn check_against_headers(conditions: impl Iterator<Item = String>) {
    let Some(headers) = tau_testkit::nvidia_folder("include/cupti.h") else { return };
    let folder = tau_testkit::scratch();
    let checks: String = conditions.map(|it| format!("_Static_assert({it}, {it:?});\n")).collect();
    let source = format!("#include <stddef.h>\n#include <cupti.h>\n{checks}");
    std::fs::write(folder.path().join("check.c"), source).unwrap();
    let mut compiler = tau_testkit::command("cc", folder.path());
    compiler.args(["-fsyntax-only", "check.c", "-I"]).arg(headers.join("include"));
    tau_testkit::stdout_of(&mut compiler);
}

#[test]
fn every_field_and_constant_is_as_in_the_headers_of_every_release() {
    let fields = FIELDS.iter().flat_map(|&(structs, field, offset, size)| {
        structs.split_whitespace().map(move |name| {
            format!(
                "offsetof({name}, {field}) == {offset} && sizeof((({name} *)0)->{field}) == {size}"
            )
        })
    });
    let constants = CONSTANTS.iter().map(|(name, value)| format!("(size_t){name} == {value}"));
    check_against_headers(fields.chain(constants));
}
