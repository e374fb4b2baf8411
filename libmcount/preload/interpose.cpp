// The few functions of the C library that the runtime stands in for.
#include "abi/sanitizers.h"
#include "libmcount/channel.h"
#include "libmcount/edges.h"
#include "libmcount/hooks.h"
#include "libmcount/lifecycle.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/session.h"

namespace tracer::runtime {
namespace {

enum class Forwarded : uint32_t { TRACER_FORWARDED, dlclose, count };
constexpr char forwarded_names[][8] = {"vfork", "dlopen", "dlmopen", "dlsym", "dlvsym", "dlclose"};
static_assert(sizeof forwarded_names / sizeof *forwarded_names == static_cast<size_t>(Forwarded::count));

bool may_have_new_library;
uint32_t unloads_under_way;

long missing_function() { return 0; }

void* real_function(Forwarded which) {
  static void* functions[static_cast<size_t>(Forwarded::count)];
  const auto index = static_cast<size_t>(which);
  auto* function = find_next_once<void>(functions[index], forwarded_names[index]);
  return function ? function : reinterpret_cast<void*>(missing_function);
}

void tell_of_libraries() {
  const Uninterrupted uninterrupted;
  if (prepare_process(uninterrupted))
    ask({.kind = abi::MessageKind::libraries_changed, .report = {}}, ProcessLock(uninterrupted));
}

/// Other libraries are found when one of their hooks first runs.
void tell_of_new_library_if_urgent() {
  // One that was just unloaded may have had the same address.
  if (session && (session->wants_libraries || load(unloads_under_way))) tell_of_libraries();
}

} // namespace

/// Called on the way to one of TRACER_FORWARDED. Returns where to jump.
extern "C" void* tracer_forward(Forwarded which, uintptr_t& return_slot, uintptr_t frame_top) {
  if (which == Forwarded::vfork) {
    expect_vfork(sp_in_caller(return_slot, frame_top));
    return real_function(which);
  }
  // The others choose a search path or a scope by their caller.
  give_back_return_address(return_slot, frame_top);
  if (which == Forwarded::dlopen || which == Forwarded::dlmopen)
    store(may_have_new_library, true);
  else if (__atomic_exchange_n(&may_have_new_library, false, __ATOMIC_RELAXED))
    tell_of_new_library_if_urgent();
  return real_function(which);
}

TRACER_EXPORT int dlclose(void* library) {
  increment(unloads_under_way);
  const int result = reinterpret_cast<int (*)(void*)>(real_function(Forwarded::dlclose))(library);
  tell_of_libraries();
  __atomic_sub_fetch(&unloads_under_way, 1, __ATOMIC_RELAXED);
  return result;
}

/// With glibc, each library calls this before its constructors.
TRACER_EXPORT void __gmon_start__() {
  if (!session) prepare_process(Uninterrupted());
  if (load(may_have_new_library)) tell_of_new_library_if_urgent();
}

// A program that was linked with -pg would start a profiling timer, and write gmon.out.
TRACER_EXPORT void __monstartup() {}
TRACER_EXPORT void monstartup() {}
TRACER_EXPORT void moncontrol() {}
TRACER_EXPORT void _mcleanup() {}

TRACER_EXPORT const char* __asan_default_options() { return abi::sanitizer_options; }

} // namespace tracer::runtime
