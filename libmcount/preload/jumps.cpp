// Tells the recorder where a longjmp lands. Otherwise a later call from deep in untraced code would seem to
// come from one of the calls that were jumped out of.
#include "libmcount/hooks.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/session.h"

namespace tracer::runtime {
namespace {

// The word of a jmp_buf in which glibc keeps the stack pointer, XORed with a secret and then rotated left.
#if defined __x86_64__
constexpr uint32_t glibc_sp_word = 6, glibc_rotation = 17;
#elif defined __aarch64__
constexpr uint32_t glibc_sp_word = 13, glibc_rotation = 0;
#else
constexpr uint32_t glibc_sp_word = 0, glibc_rotation = 0;
#endif

struct {
  uint32_t sp_word;
  uint32_t rotation;
  uintptr_t secret;
  bool is_known;
} jump_layout;

uintptr_t rotate_right(uintptr_t word, uint32_t count) {
  return word >> count | word << -count % (8 * sizeof word);
}

/// Stands in for `_setjmp`, and saves only the stack pointer that it was called with.
[[gnu::noinline, gnu::used]] int save_sp(uintptr_t* buffer) {
  *buffer = address_of(__builtin_dwarf_cfa());
  return 0;
}

/// Compares a jmp_buf with the stack pointer that it was filled at. Threads that race write the same.
[[gnu::noinline]] void learn_jump_layout() {
  constexpr uint32_t register_words = 16;
  auto* set_jump = reinterpret_cast<int (*)(uintptr_t*)>(find_next("_setjmp"));
  alignas(16) uintptr_t buffer[512 / sizeof(uintptr_t)] = {};
  uintptr_t sp = 0;
  save_sp(&sp);
  if (set_jump) set_jump(buffer);

  uint32_t plain = find_next("gnu_get_libc_version") || find_next("__libc_setup_tls") ? register_words : 0;
  for (uint32_t word = 0; plain != register_words && word < register_words; word++)
    if (buffer[word] == sp) plain = word; // musl saves it after the registers that may hold a copy.
  const bool is_glibc = plain == register_words;
  jump_layout.sp_word = is_glibc ? glibc_sp_word : plain;
  jump_layout.rotation = is_glibc ? glibc_rotation : 0;
  jump_layout.secret = is_glibc ? rotate_right(buffer[glibc_sp_word], glibc_rotation) ^ sp : 0;
  publish(jump_layout.is_known, true);
}

void jump(const char* name, void*& real_function, uintptr_t* buffer, int value) {
  if (session && this_thread().writer.ring && !is_off()) {
    if (!load(jump_layout.is_known)) learn_jump_layout();
    machine::fence();
    report_jump(rotate_right(buffer[jump_layout.sp_word], jump_layout.rotation) ^ jump_layout.secret);
  }
  find_next_once<void(uintptr_t*, int)>(real_function, name)(buffer, value);
}

} // namespace

#define TRACER_JUMP(name)                                                                                    \
  TRACER_EXPORT void name(uintptr_t* buffer, int value) {                                                    \
    static void* real_function;                                                                              \
    jump(#name, real_function, buffer, value);                                                               \
  }

TRACER_JUMP(longjmp)
TRACER_JUMP(_longjmp)
TRACER_JUMP(siglongjmp)
TRACER_JUMP(__longjmp_chk)

} // namespace tracer::runtime
