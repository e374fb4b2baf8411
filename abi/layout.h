// Where the assembly finds things inside the runtime. libmcount checks these numbers against its structs.
//
// Each edge has a return stub and a record, a fixed distance apart, so an unwinder can get from a stub to the
// real return address by arithmetic alone:
//
//    tracer_stubs                                tracer_stubs + TRACER_POOL_SIZE
//    | (unused) | stub 1 | stub 2 | ...          | (unused) | edge 1 | edge 2 | ...
#pragma once

#define TRACER_STUB_SIZE 32
/// A stub's second half leaves through C++, for the result or the filters.
#define TRACER_ENTRY_SIZE 16
/// x86-64: where the last instruction of each half starts. See its `write_stub`.
#define TRACER_PRIMER 11
/// AArch64: the entry point that preserves x9 to x17 too. See its `write_stub`.
#define TRACER_PRESERVING_ENTRY 8
/// AArch64: where a stub holds its edge's address.
#define TRACER_STUB_EDGE 24
#if __SIZEOF_POINTER__ == 8
#define TRACER_POOL_SIZE 0x2000000
#else
#define TRACER_POOL_SIZE 0x800000
#endif
/// The largest page size of any supported system.
#define TRACER_PAGE 0x10000

#define TRACER_EDGE_SITE 0
#define TRACER_EDGE_CALLER __SIZEOF_POINTER__
#define TRACER_EDGE_RETURN (2 * __SIZEOF_POINTER__)
#define TRACER_EDGE_NEXT (3 * __SIZEOF_POINTER__)
#define TRACER_EDGE_FLAGS (TRACER_EDGE_NEXT + 4)
#define TRACER_CALLED_BY_KERNEL 2
#define TRACER_EDGE_PROGRAM_SHIFT 8

/// The bit in a site key that has the assembly do more than append an event: see `EdgeKey::marked`.
#ifdef __x86_64__
#define TRACER_KEY_MARK_BIT 56
#define TRACER_KEY_SCOPED (2L << TRACER_KEY_MARK_BIT)
#else
#define TRACER_KEY_MARK_BIT 0
#define TRACER_KEY_SCOPED 0
#endif

/// A `CaptureProgram` lies at four times its handle, less this.
#define TRACER_FIRST_PROGRAM 2
#define TRACER_PROGRAM_ENTRY_STEPS 4
#define TRACER_PROGRAM_EXIT_STEPS 6
#define TRACER_PROGRAM_WANTS_RESULT 8
#define TRACER_PROGRAM_SIZE 12
#define TRACER_STEP_SOURCE 0
#define TRACER_STEP_BYTES 1
#define TRACER_STEP_TARGET 3
#define TRACER_STEP_OFFSET 4
#define TRACER_STEP_SIZE 8
/// Of `ResultAddresses`, whose entries have three words.
#define TRACER_RESULT_INDEX_BITS 16

/// AArch64: a site key has the size of the frame from this bit up, if the return address is signed.
#define TRACER_KEY_FRAME_SHIFT 48

#define TRACER_SITE_NEXT 28

#define TRACER_GATE_OFF 1
#define TRACER_GATE_READERS 8

/// The table of sites whose calls may be dropped, which libmcount/filter.h describes.
#define TRACER_DROPPABLE_BITS 20
#define TRACER_DROPPABLE_MASK ((1 << TRACER_DROPPABLE_BITS) - __SIZEOF_POINTER__)
#define TRACER_DROP_CLASS_MASK 3
#define TRACER_DROP_ANYWHERE 2
#define TRACER_DROP_FRAME_LIMIT 0x8000

#define TRACER_BUCKET_BITS 17
#define TRACER_HASH_FACTOR 0x61c88647

#define TRACER_PROCESS_COUNTER_GATE 0
#define TRACER_PROCESS_EDGES (2 * __SIZEOF_POINTER__)
#define TRACER_PROCESS_LEAVE_BASE (6 * __SIZEOF_POINTER__)
#define TRACER_PROCESS_DROPPABLE (8 * __SIZEOF_POINTER__)
#define TRACER_PROCESS_GATE (9 * __SIZEOF_POINTER__)
#define TRACER_PROCESS_TIME_SOURCE (10 * __SIZEOF_POINTER__)

#define TRACER_TIME_FROM_COUNTER 1
#define TRACER_TIME_FROM_LAP 2
#define TRACER_TIME_FROM_FUNCTION 3

/// The fast paths get this many words of a ring at a time.
#define TRACER_STRETCH_BITS 14
#define TRACER_STRETCH (1 << TRACER_STRETCH_BITS)

#define TRACER_THREAD_CURSOR 0
#define TRACER_THREAD_WORDS __SIZEOF_POINTER__
#define TRACER_THREAD_TIME_BASE (2 * __SIZEOF_POINTER__)
#define TRACER_THREAD_SP_BASE (8 + 2 * __SIZEOF_POINTER__)
#define TRACER_THREAD_STRETCH_START (8 + 3 * __SIZEOF_POINTER__)
#define TRACER_THREAD_SILENT_TOP (8 + 4 * __SIZEOF_POINTER__)
#define TRACER_THREAD_SILENT_EDGE (8 + 5 * __SIZEOF_POINTER__)
#define TRACER_THREAD_DROP_FLOOR (8 + 6 * __SIZEOF_POINTER__)
#define TRACER_THREAD_DROP_CEILINGS (8 + 7 * __SIZEOF_POINTER__)
#define TRACER_THREAD_SCOPE_TOP (8 + 11 * __SIZEOF_POINTER__)

/// The injected runtime's table of threads, which libmcount/inject/threads.h draws.
#define TRACER_THREAD_TABLE 0x1000
#define TRACER_THREAD_ID_BITS 22

/// An `abi::WriteFrame`, in words.
#define TRACER_WRITE_RETURN 0
#define TRACER_WRITE_DONE 1
#define TRACER_WRITE_ADDRESS 2
#define TRACER_WRITE_COUNT 3
#define TRACER_WRITE_SIZE 56

#define TRACER_HOOK_MCOUNT 0
#define TRACER_HOOK_FENTRY 1
#define TRACER_HOOK_THUNK 2

/// The C library's functions that the runtime steps in front of, and then jumps to: see interpose.cpp.
#define TRACER_FORWARDED vfork, dlopen, dlmopen, dlsym, dlvsym
