//! Marks and counters from Rust: what include/tracer.h does for C.
//!
//!     RUSTC_BOOTSTRAP=1 rustc -O -Z instrument-mcount examples/marks.rs && tracer ./marks

mod tracer {
    use std::ffi::{c_char, c_int, c_longlong, c_void, CStr};
    use std::sync::OnceLock;

    type Request = unsafe extern "C" fn(kind: c_int, text: *const c_char, value: c_longlong);

    extern "C" {
        fn dlsym(library: *mut c_void, name: *const c_char) -> Option<Request>;
    }

    /// Does nothing unless the program is being traced.
    #[inline(always)]
    fn request(kind: c_int, text: &CStr, value: i64) {
        static RUNTIME: OnceLock<Option<Request>> = OnceLock::new();
        // The recorder fills this in a static program, or one that it attaches to.
        #[used]
        #[link_section = "tracer_request_slots"]
        static mut SLOT: Option<Request> = None;
        // SAFETY: a null library means all of them, the runtime's function has this signature, and no
        // thread runs while the slot changes.
        unsafe {
            let loaded =
                RUNTIME.get_or_init(|| dlsym(std::ptr::null_mut(), c"tracer_request".as_ptr()));
            if let Some(request) = loaded.or(std::ptr::addr_of!(SLOT).read_volatile()) {
                request(kind, text.as_ptr(), value);
            }
        }
    }

    #[inline(always)]
    pub fn mark(text: &CStr) {
        request(1, text, 0);
    }

    #[inline(always)]
    pub fn counter(name: &CStr, value: i64) {
        request(2, name, value);
    }
}

#[inline(never)]
fn fill(queue: &mut Vec<u32>) {
    for item in 0..3 {
        queue.push(item);
        tracer::counter(c"queue length", queue.len() as i64);
    }
}

fn main() {
    let mut queue = Vec::new();
    tracer::mark(c"filling the queue");
    fill(&mut queue);
    println!("{queue:?}");
}
