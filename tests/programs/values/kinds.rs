// Rust's values. A comment with `=>` is a call as `replay` shows it.
#![allow(dead_code)]

use std::hint::black_box as keep;

#[derive(Clone, Copy)]
enum Color {
    Red,
    Green,
}
#[derive(Clone, Copy)]
struct Pair {
    weight: f32,
    id: i32,
}
#[derive(Clone, Copy)]
struct Bytes(u8, u8, u8);
#[derive(Clone, Copy)]
struct Large {
    a: i64,
    b: f64,
    name: &'static str,
}

macro_rules! traced {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $value:expr;)*) => {$(
        #[inline(never)]
        fn $name($($parameter: $type),*) -> $result {
            keep($name as *const ()); // So that the optimiser leaves its signature alone.
            $(keep(&$parameter);)*
            keep($value)
        }
    )*};
}

traced! {
    scalars(a: i8, b: u64, c: f32, d: f64, e: bool, f: char) -> f64 = d;
    widest(a: i128, b: u8) -> i128 = a;
    texts(a: &'static str, b: &String, c: String) -> &'static str = a;
    owned(a: u8) -> String = "x".repeat(a as usize);
    color(a: Color, b: fn(u8) -> String) -> Color = a;
    pair(a: Pair, b: (bool, u16)) -> Pair = a;
    bytes(a: Bytes) -> Bytes = a;
    large(a: u8, b: Large) -> Large = b;
    late(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: Large) -> u64 = a;
    option(a: Option<u32>, b: Option<u8>, c: Option<&'static str>) -> Option<u32> = a;
    crowd(a: u8, b: u16, c: u32, d: u64, e: i8, f: i16, g: i32, h: i64, i: bool, j: u64) -> bool = i;
}

fn main() {
    scalars(-1, u64::MAX, 1.5, 2.5, true, 'x'); // => kinds::scalars(-1, 18446744073709551615, 1.5, 2.5, true, 'x') = 2.5
    // => kinds::widest(-170141183460469231731687303715884105728, 2) = -170141183460469231731687303715884105728
    widest(i128::MIN, 2);
    texts(&"abcd"[..3], &"b".into(), "c".into()); // => kinds::texts("abc", "b", "c") = "abc"
    owned(3); // => kinds::owned(3) = "xxx"
    color(Color::Green, owned); // => kinds::color(Green, &kinds::owned) = Green
    // => kinds::pair({weight: 1.5, id: -2}, {false, 7}) = {weight: 1.5, id: -2}
    pair(Pair { weight: 1.5, id: -2 }, (false, 7));
    bytes(Bytes(1, 2, 3)); // => kinds::bytes({1, 2, 3}) = {1, 2, 3}
    // => kinds::large(1, {a: 2, b: 3.5, name: "n"}) = {a: 2, b: 3.5, name: "n"}
    large(1, Large { a: 2, b: 3.5, name: "n" });
    // => kinds::late(1, 2, 3, 4, 5, 6, 7, 8, {a: 2, b: 3.5, name: "n"}) = 1
    late(1, 2, 3, 4, 5, 6, 7, 8, Large { a: 2, b: 3.5, name: "n" });
    option(Some(5), None, Some("s")); // => kinds::option(Some(5), None, Some("s")) = Some(5)
    crowd(1, 2, 3, 4, 5, 6, 7, 8, true, 10); // => kinds::crowd(1, 2, 3, 4, 5, 6, 7, 8, true, 10) = true
}
