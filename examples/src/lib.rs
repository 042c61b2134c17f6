//! The examples are the programs in `src/bin`. This library exists only so that Cargo runs the
//! manual's Rust code as doctests.

#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {
            $(#[doc = include_str!(concat!("../../", $path))] struct $name;)*
        };
    }

    pages! {
        Readme: "README.md",
        Attribute: "docs/attribute.md",
        C: "docs/c.md",
        Instrumenting: "docs/instrumenting.md",
        Mpi: "docs/mpi.md",
        Threads: "docs/threads.md",
        Tutorial: "docs/tutorial-rust.md",
        Tracing: "docs/tracing-crate.md",
    }
}
