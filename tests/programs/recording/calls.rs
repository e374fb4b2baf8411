//! The calls of calls.c.
#![no_std]

extern "C" {
    fn strtol(text: *const u8, end: usize, base: i32) -> isize;
}

#[no_mangle]
#[inline(never)]
pub extern "C" fn leaf(value: i32) -> i32 {
    value + core::hint::black_box(1)
}

#[no_mangle]
#[inline(never)]
pub extern "C" fn pass_on(value: i32) -> i32 {
    leaf(value)
}

#[no_mangle]
pub extern "C" fn outer(value: i32) -> i32 {
    pass_on(value) + unsafe { strtol(core::hint::black_box(b"1\0".as_ptr()), 0, 10) } as i32
}
