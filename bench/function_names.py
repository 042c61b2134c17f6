"""Gives a Rust function one name, however a symbol table or a profile spells it."""

import re

STANDARD_CRATES = {"core", "alloc", "std", "std_detect", "hashbrown", "__rustc"}


def plain_path(symbol: str) -> tuple[str, list[str]]:
    """`<a::B<T> as c::D>::f::<U>` as `a::B::f`, with the types and traits of its `impl` blocks."""
    path, implemented = symbol.replace("->", ""), []
    while innermost := re.search(r"<([^<>]*)>", path):
        before, inside = path[: innermost.start()], innermost[1]
        is_impl = inside.startswith("impl ") or " as " in inside
        if re.search(r"\w$", before) or (before.endswith("::") and not is_impl):
            before, kept = before.removesuffix("::"), ""
        else:
            implemented.append(inside)
            kept = inside.removeprefix("impl ").split(" as ")[0].split(" for ")[-1]
            kept = re.sub(r"&(mut )?|dyn ", "", kept)
        path = before + kept + path[innermost.end() :]
    return path, implemented


def short_name(symbol: str) -> str:
    """A function with its type or module: `<a::B<T> as c::D>::f::{{closure}}` is `B::f`.

    The rest of the path is dropped because it differs between Rust's two mangling schemes. A closure
    counts as the function that it is written in, since the body of an `async fn` is a closure to `perf`.
    """
    path = re.sub(r"::\{+[^{}]*\}+", "", plain_path(symbol)[0])
    return "::".join(path.split("::")[-2:])


def is_standard(symbol: str) -> bool:
    """Whether a function is the standard library's, which another crate's trait or type rules out."""
    # Only the standard library can give pointers and slices methods of their own.
    if symbol.startswith(("<*", "<[")) and " as " not in symbol:
        return True
    path, implemented = plain_path(symbol)
    # A path that starts with a primitive type or a type parameter names no crate there.
    paths = implemented if symbol.startswith("<") else [path]
    crates = re.findall(r"(?<![\w:])([a-z_]\w*)::", " ".join(paths))
    return "::" in path and set(crates) <= STANDARD_CRATES
