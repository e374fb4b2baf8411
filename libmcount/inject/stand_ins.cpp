// Those of abi/stand_ins.h that differ from the preloaded runtime's, and the end of the other detours.
#include "libmcount/channel.h"
#include "libmcount/edges.h"
#include "libmcount/events.h"
#include "libmcount/hooks.h"
#include "libmcount/inject/originals.h"
#include "libmcount/launches.h"
#include "libmcount/lifecycle.h"
#include "libmcount/preload/walks.h"
#include "libmcount/session.h"
#include "libmcount/static_exec.h"

namespace tracer::runtime {

enum class Forwarded : uint32_t { TRACER_FORWARDED };

/// As in preload/interpose.cpp, but the dynamic linker always gets its real caller.
extern "C" void* tracer_forward(Forwarded which, uintptr_t& return_slot, uintptr_t frame_top) {
  static constexpr char names[][8] = {"vfork", "dlopen", "dlmopen", "dlsym", "dlvsym"};
  if (which == Forwarded::vfork)
    expect_vfork(sp_in_caller(return_slot, frame_top));
  else
    give_back_return_address(return_slot, frame_top);
  return find_original(names[static_cast<uint32_t>(which)]);
}

extern "C" uintptr_t tracer_forward_detour(const abi::Detour& detour, const uintptr_t* arguments,
                                           uintptr_t caller) {
  if (detour.kind != abi::DetourKind::libraries_changed) return take_walk_detour(detour, arguments, caller);
  const Uninterrupted uninterrupted;
  if (prepare_process(uninterrupted))
    ask({.kind = abi::MessageKind::libraries_opened, .report = {}}, ProcessLock(uninterrupted));
  return 0;
}

TRACER_EXPORT int fork() noexcept {
  static void* known;
  before_fork();
  const int pid = find_original_once<int()>(known, "fork")();
  if (pid != 0)
    after_fork_in_parent();
  else if (!is_thread_prepared()) // The program's own handlers have run by now.
    after_fork_in_child();
  return pid;
}

/// glibc runs the destructors of a thread's keys here, once its outermost function is over.
TRACER_EXPORT void __nptl_deallocate_tsd() {
  static void* known;
  find_original_once<void()>(known, "__nptl_deallocate_tsd")();
  if (this_thread().writer.ring) append_thread_finish();
}

/// In a static program, every way to start another comes here.
TRACER_EXPORT int execve(const char* path, char* const* arguments, char* const* environment) noexcept {
  static void* known;
  const bool is_watched = session && !has_stopped() && can_read(address_of(path), 1);
  if (is_watched) expect_launch(path);
  keep_socket_in_reach();
  const StaticExec followed(is_watched ? path : nullptr);
  const int result = find_original_once<decltype(execve)>(known, "execve")(path, arguments, environment);
  if (is_watched) settle_launch(path);
  return result;
}

// A program that was linked with -pg would start a profiling timer, and write gmon.out.
TRACER_EXPORT void __monstartup() {}
TRACER_EXPORT void _mcleanup() {}

} // namespace tracer::runtime

/// For the stand-ins that use `errno`.
extern "C" [[gnu::visibility("hidden")]] int* __errno_location() noexcept {
  static int unused;
  auto* original = reinterpret_cast<int* (*)()>(tracer::runtime::find_original("__errno_location"));
  return original ? original() : &unused;
}
