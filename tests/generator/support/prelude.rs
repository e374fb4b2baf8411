// The top of every generated Rust program. See support.h.
#![allow(warnings)]

use std::arch::asm;
use std::hint::black_box;
use std::panic::{catch_unwind, resume_unwind, AssertUnwindSafe};

type Entry = unsafe extern "C" fn(i32);

extern "C" {
fn log_enter(function : u32)->u32;
fn log_tail_call();
fn log_landing(frame : u32);
fn log_returning();
fn log_return();
fn log_signed(value : i64);
fn log_unsigned(value : u64);
fn log_real(value : f64);
fn log_text(text : * const u8);
fn begin_program();
fn start_timer(handler : Entry);
fn count_tick();
fn end_program();
fn run_threads(entry : Entry, seed : i32, count : i32);
fn run_forked(entry : Entry, seed : i32);
fn exit_process();
fn split();
fn end_split();
fn raise_signal(handler : Entry, number : i32, on_alternate_stack : bool);
fn run_fibers(entry : Entry, seed : i32, count : i32, turns : i32, by_hand : bool, migrate : bool);
fn yield_fiber();
}

static TEXTS : [&str; 4] = [ "absolute", "birthday", "calendar", "daughter" ];

#[repr(align(64))]
struct Aligned([u8; 64]);

struct Guard {
  frame : u32, cleanup : Entry,
}

impl Drop for Guard {
  fn drop(&mut self) {
    unsafe {
      log_landing(self.frame);
      (self.cleanup)(1);
    }
  }
}
