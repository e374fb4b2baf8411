// Rust functions with the C calling convention, which DWARF doesn't mark.
#![allow(dead_code)]

use std::hint::black_box as keep;

#[repr(C)]
pub struct Pair {
    x: i32,
    y: i32,
}
#[repr(C)]
pub struct Point {
    x: f32,
    y: f32,
    z: f32,
}
#[repr(C)]
pub struct Large {
    a: u64,
    b: u64,
    c: u64,
}

#[no_mangle]
extern "C" fn exported(x: i32) -> Pair {
    Pair { x, y: keep(2) }
}
extern "C" fn pair(x: i32) -> Pair {
    Pair { x, y: keep(3) }
}
extern "C" fn point(x: f32, unused: *const u8) -> Point {
    keep(unused);
    Point { x, y: 2.0, z: 3.0 }
}
extern "C" fn large(a: u8, b: Large) -> u64 {
    keep(&b).a + a as u64
}

// Rust's own convention, for comparison.
fn native(x: u32) -> Point {
    Point { x: keep(x) as f32, y: 2.0, z: 3.0 }
}

fn main() {
    keep(native as fn(u32) -> _)(1); // => extern_c::native(1) = {x: 1.0, y: 2.0, z: 3.0}
    keep(exported as extern "C" fn(_) -> _)(1); // => exported(1) = {x: 1, y: 2}
    keep(pair as extern "C" fn(_) -> _)(1); // => extern_c::pair(1) = {x: 1, y: 3}
    // => extern_c::point(1.0, ADDRESS) = {x: 1.0, y: 2.0, z: 3.0}
    keep(point as extern "C" fn(f32, _) -> _)(1.0, "some text to misread".as_ptr());
    // => extern_c::large(1, {a: 2, b: 3, c: 4}) = 3
    keep(large as extern "C" fn(u8, _) -> _)(1, Large { a: 2, b: 3, c: 4 });
}
