// A detour takes the calls of a function that the runtime has to wrap, where no stand-in would get them: the
// function is linked statically, or loaded late, or called from inside its own library.
//
//    the function      its thunk
//    jmp thunk         a Detour
//    ...               r11, ip or x17 = its address; jump to `handler`
//                      `original`: the moved instructions; jump back
#pragma once

#include <stdint.h> // NOLINT(modernize-deprecated-headers): the runtime has no C++ library

namespace tracer::abi {

enum class DetourKind : uint64_t {
  // The C library's calls that can take memory away.
  mmap,
  munmap,
  mremap,
  mprotect,
  pkey_mprotect,
  madvise,
  brk,
  shmat,
  shmdt,
  // Walks of the stack.
  list_frames,  ///< `unw_backtrace`
  visit_frames, ///< `_Unwind_Backtrace`
  step_llvm,
  step_nongnu,
  /// The empty function that the dynamic linker calls for debuggers.
  libraries_changed,
};

constexpr bool takes_memory(DetourKind kind) { return kind <= DetourKind::shmdt; }

/// Its addresses have the Thumb bit.
struct Detour {
  uint64_t handler = 0;
  uint64_t original = 0;
  DetourKind kind = {};
  uint64_t read_register = 0; ///< The unwinder's function that gives a frame's pc.
  // The unwinder's own code.
  uint64_t unwinder_begin = 0;
  uint64_t unwinder_end = 0;
};

} // namespace tracer::abi
