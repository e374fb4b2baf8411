#include "libmcount/preload/interpose.h"

#include "abi/sanitizers.h"
#include "libmcount/channel.h"
#include "libmcount/edges.h"
#include "libmcount/front_end.h"
#include "libmcount/hooks.h"
#include "libmcount/lifecycle.h"
#include "libmcount/preload/libgcc_shortcut.h"
#include "libmcount/preload/mappings.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/preload/walks.h"
#include "libmcount/safe_reads.h"
#include "libmcount/session.h"

namespace tracer::runtime {
namespace {

enum class Forwarded : uint32_t { TRACER_FORWARDED, dlclose, count };
constexpr char forwarded_names[][8] = {"vfork", "dlopen", "dlmopen", "dlsym", "dlvsym", "dlclose"};
static_assert(sizeof forwarded_names / sizeof *forwarded_names == static_cast<size_t>(Forwarded::count));

bool may_have_new_library;
uint32_t unloads_under_way;
uintptr_t known_libraries; ///< Their digest.

long missing_function() { return 0; }

void* real_function(Forwarded which) {
  static void* functions[static_cast<size_t>(Forwarded::count)];
  const auto index = static_cast<size_t>(which);
  auto* function = find_next_once<void>(functions[index], forwarded_names[index]);
  return function ? function : reinterpret_cast<void*>(missing_function);
}

void tell_of_libraries(abi::MessageKind kind) {
  const Uninterrupted uninterrupted;
  if (prepare_process(uninterrupted)) ask({.kind = kind, .report = {}}, ProcessLock(uninterrupted));
}

/// For libraries that don't call our `__gmon_start__`. Others are found when one of their hooks first runs.
void tell_of_new_library_if_urgent() {
  // One that was just unloaded may have had the same address.
  if (session && (session->wants_libraries || load(unloads_under_way) || load(has_other_namespace)))
    tell_of_libraries(abi::MessageKind::libraries_opened);
}

/// The dynamic linker would take a stub for a call from the runtime. glibc goes by the caller for the
/// namespace, for `$ORIGIN`, for the search path of a bare name, and for the scope of RTLD_DEFAULT and
/// RTLD_NEXT.
bool caller_matters(Forwarded which, const uintptr_t* arguments, uintptr_t caller) {
  constexpr uintptr_t rtld_default = 0;
  constexpr uintptr_t rtld_next = UINTPTR_MAX;
  if (which == Forwarded::dlsym || which == Forwarded::dlvsym)
    return arguments[0] == rtld_default || arguments[0] == rtld_next;
  const auto* name = reinterpret_cast<const char*>(arguments[which == Forwarded::dlmopen ? 1 : 0]);
  bool is_bare = name != nullptr;
  for (; name && *name; name++) {
    if (*name == '$') return true;
    is_bare &= *name != '/';
  }
  // A library inherits the RPATH of whoever loaded it, which only the dynamic linker knows.
  if (!is_in_program(caller)) return is_bare || load(has_other_namespace);
  return is_bare && program_has_own_search_path();
}

void library_starts() {
  start_before_constructors();
  if (!session) return;
  const uintptr_t libraries = digest_of_libraries();
  if (__atomic_exchange_n(&known_libraries, libraries, __ATOMIC_RELAXED) != libraries)
    tell_of_libraries(abi::MessageKind::libraries_opened);
}

} // namespace

void start_before_constructors() {
  static bool has_started;
  if (!front_end::is_ready() || __atomic_exchange_n(&has_started, true, __ATOMIC_RELAXED)) return;
  note_lasting_memory();
  store(known_libraries, digest_of_libraries());
  // A program that was linked with -pg has its own, which would keep new libraries from calling ours.
  if (prepare_process(Uninterrupted())) hide_program_symbol("__gmon_start__");
  hide_needless_walkers();
  prepare_libgcc_shortcut();
}

/// Called on the way to one of TRACER_FORWARDED, whose first three arguments lie in order right below
/// `return_slot`. Returns where to jump.
extern "C" void* tracer_forward(Forwarded which, uintptr_t& return_slot, uintptr_t frame_top) {
  if (which == Forwarded::vfork) {
    void* real_vfork = real_function(which); // First, since only so many events are checked for the child.
    expect_vfork(sp_in_caller(return_slot, frame_top));
    return real_vfork;
  }
  if (const uintptr_t stub = machine::without_signature(return_slot);
      is_stub(stub) && caller_matters(which, &return_slot - 3, edge_of(stub).return_address))
    give_back_return_address(return_slot, frame_top);
  if (which == Forwarded::dlmopen) store(has_other_namespace, true);
  if (which == Forwarded::dlopen || which == Forwarded::dlmopen)
    store(may_have_new_library, true);
  else if (__atomic_exchange_n(&may_have_new_library, false, __ATOMIC_RELAXED))
    tell_of_new_library_if_urgent();
  return real_function(which);
}

TRACER_EXPORT int dlclose(void* library) noexcept {
  increment(unloads_under_way);
  const int result = [&] {
    const MappingChange change;
    return reinterpret_cast<int (*)(void*)>(real_function(Forwarded::dlclose))(library);
  }();
  store(known_libraries, uintptr_t{0});
  tell_of_libraries(abi::MessageKind::libraries_changed);
  __atomic_sub_fetch(&unloads_under_way, 1, __ATOMIC_RELAXED);
  return result;
}

/// With glibc, each library calls this before its constructors. So its file is still there to be opened, and
/// no thread runs its code yet.
TRACER_EXPORT void __gmon_start__() { library_starts(); }

/// musl gets here between a library's relocation and its constructors. glibc comes too early, so the
/// libraries of its other namespaces are made to call the function above.
void follow_dynamic_linker() {
  if (load(has_other_namespace))
    define_in_other_namespaces("__gmon_start__", address_of(library_starts));
  else if (!find_next("dlmopen"))
    library_starts();
}

// A program that was linked with -pg would start a profiling timer, and write gmon.out. Its own
// `__gmon_start__` calls the first of these.
TRACER_EXPORT void __monstartup() { start_before_constructors(); }
TRACER_EXPORT void monstartup() {}
TRACER_EXPORT void moncontrol() {}
TRACER_EXPORT void _mcleanup() {}

TRACER_EXPORT const char* __asan_default_options() { return abi::sanitizer_options; }

} // namespace tracer::runtime
