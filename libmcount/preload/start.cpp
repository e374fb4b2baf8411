// Starts the runtime in a process whose dynamic linker has preloaded it.
#include "libmcount/events.h"
#include "libmcount/front_end.h"
#include "libmcount/launches.h"
#include "libmcount/lifecycle.h"
#include "libmcount/preload/environment.h"
#include "libmcount/preload/interpose.h"
#include "libmcount/preload/seccomp.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/requests.h"
#include "libmcount/session.h"
#include "libmcount/text.h"

#include <errno.h>
#include <linux/mman.h>
#include <signal.h>
#include <sys/auxv.h>

// The weak ones are missing from musl, or from a program without threads before glibc 2.34.
#pragma GCC visibility push(default)
extern "C" {
extern char** __environ;
[[gnu::weak]] int __register_atfork(void (*prepare)(), void (*parent)(), void (*child)(), void* module);
[[gnu::weak]] int pthread_atfork(void (*prepare)(), void (*parent)(), void (*child)());
[[gnu::weak]] int pthread_key_create(unsigned* key, void (*destructor)(void*));
[[gnu::weak]] int pthread_key_delete(unsigned key);
[[gnu::weak]] int pthread_setspecific(unsigned key, const void* value);
}
#pragma GCC visibility pop

extern "C" [[gnu::visibility("hidden")]] const char __start_tracer_reserve[], __stop_tracer_reserve[];

namespace tracer::runtime {

extern "C" [[gnu::visibility("hidden")]] void tracer_call_saving_vectors(void (*function)(void*),
                                                                         void* argument);

extern "C" [[gnu::visibility("hidden")]] void tracer_detour();

namespace {

[[gnu::tls_model("initial-exec")]] __thread ThreadState thread_state;
bool has_exit_key;
unsigned exit_key;

/// Runs `function`, and then puts errno and the vector registers back.
template <typename Function>
void call_c_library(Function function) {
  const auto call_saving_errno = [](void* callee) {
    const int saved = errno;
    (*static_cast<Function*>(callee))();
    errno = saved;
  };
  tracer_call_saving_vectors(call_saving_errno, &function);
}

/// Only glibc passes `arguments`. Its execvp hands a script with no "#!" to the shell.
void settle_own_launch(char** arguments) {
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (!path || settle_launch(path)) return;
  // From `fexecve`. The descriptor is still open if it is a script's.
  const bool is_descriptor = after_prefix(path, "/dev/fd/") || after_prefix(path, "/proc/self/fd/");
  if (is_descriptor && !settle_launch(LinkTarget("/proc/self/exe").path()))
    settle_launch(LinkTarget(path).path());
  if (__register_atfork && is_same_text(path, "/bin/sh") && arguments[0] && arguments[1])
    settle_launch(arguments[1]);
}

void handle_request_signals() {
  struct sigaction action = {};
  action.sa_handler = take_request_signal;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  for (int signal = 1; signal < abi::signal_count; signal++)
    if (session->signal_requests[signal] != abi::Request::none) sigaction(signal, &action, nullptr);
}

/// Takes the last key that glibc can set without allocating. The program's keys then have their usual
/// numbers. So do those of the C library in a namespace from `dlmopen`, which knows nothing of ours but
/// shares its slot.
void take_exit_key() {
  constexpr unsigned last_without_malloc = 31;
  uint32_t taken = 0;
  for (unsigned key = 0; key != last_without_malloc;) {
    if (pthread_key_create(&key, [](void*) { append_thread_finish(); }) != 0) break;
    if (key > last_without_malloc) {
      pthread_key_delete(key);
      break;
    }
    taken |= 1U << key;
    exit_key = key;
  }
  for (unsigned key = 0; key < exit_key; key++)
    if (taken >> key & 1) pthread_key_delete(key);
  has_exit_key = taken != 0;
}

[[gnu::constructor]] void start(int, char** arguments) {
  start_before_constructors();
  if (!prepare_process(Uninterrupted())) return;
  settle_own_launch(arguments);
  handle_request_signals();
  if (__register_atfork)
    __register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, nullptr);
  else if (pthread_atfork)
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  if (pthread_key_create) take_exit_key();
  if (thread_state.writer.ring) front_end::on_new_thread();
}

/// `exit` runs no key's destructor.
[[gnu::destructor]] void end() {
  if (thread_state.writer.ring) append_thread_name();
}

} // namespace

/// Another library's IFUNC resolver can call a hook before this one is relocated.
bool front_end::is_ready() {
  static void* volatile self = const_cast<void**>(&self);
  return self == &self && __environ;
}

front_end::ProcessFacts front_end::describe_process() {
  ProcessFacts facts;
  call_c_library([&] {
    facts = {.session_address = find_variable(__environ, abi::session_variable),
             .thread_offset = address_of(&thread_state) - address_of(__builtin_thread_pointer()),
             .page_size = getauxval(AT_PAGESZ),
             .hardware_capabilities = getauxval(AT_HWCAP),
             .main_stack_top = getauxval(AT_RANDOM),
             .clock_gettime = reinterpret_cast<ClockFunction*>(find_in_vdso(machine::vdso_clock_gettime)),
             .detour_handler = address_of(tracer_detour)};
  });
  return facts;
}

void front_end::on_session_joined() {
  // musl maps a read-only segment from the file, even past the file's end, where glibc maps zeros.
  if (!__register_atfork)
    map_memory(address_of(__start_tracer_reserve), __stop_tracer_reserve - __start_tracer_reserve, PROT_READ,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED);
  call_c_library([] { take_over_environment(); });
  count_seccomp_filters();
}

const int* front_end::find_errno() { return &errno; }

void front_end::on_new_thread() {
  if (has_exit_key) call_c_library([] { pthread_setspecific(exit_key, &exit_key); });
}

} // namespace tracer::runtime
