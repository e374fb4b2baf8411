// Stands in for the C library's ways to start a program, so that the runtime follows into any environment.
// Each needs its own stand-in, since the C library's calls among them can't be intercepted.
#include "libmcount/launches.h"
#include "libmcount/preload/environment.h"
#include "libmcount/preload/symbols.h"
#include "libmcount/preload/syscall.h"
#include "libmcount/preload/wait.h"
#include "libmcount/session.h"
#include "libmcount/static_exec.h"
#include "libmcount/system.h"

#include <stdarg.h>

extern "C" [[gnu::visibility("default")]] char** __environ;

namespace tracer::runtime {
namespace {

using Words = char* const*;

bool is_bad_pointer(const void* pointer) { return pointer && !can_read(address_of(pointer), 1); }

/// `start` takes the environment, and returns nonzero if it fails.
template <typename Start>
int launch(const char* path, Words environment, Start start) {
  if (is_bad_pointer(path) || is_bad_pointer(environment)) return start(environment);
  const ChildEnvironment child(environment);
  const bool is_watched = child.is_ours() && path;
  if (is_watched) expect_launch(path);
  keep_socket_in_reach();
  const StaticExec followed(path);
  const int result = start(child.build(__builtin_alloca(child.size())));
  if (is_watched && result != 0) settle_launch(path);
  return result;
}

int execute(const char* path, Words arguments, Words environment) {
  static void* known;
  auto* real = find_next_once<int(const char*, Words, Words)>(known, "execve");
  return launch(path, environment, [&](Words changed) { return real(path, arguments, changed); });
}

int search_and_execute(const char* file, Words arguments, Words environment) {
  static void* known;
  auto* real = find_next_once<int(const char*, Words, Words)>(known, "execvpe");
  return launch(file, environment, [&](Words changed) { return real(file, arguments, changed); });
}

/// For execl and its kin. `start` takes the arguments as an array, with `list` just past their end.
template <typename Start>
int with_arguments(const char* first, va_list& list, Start start) {
  size_t count = 0;
  va_list copy;
  va_copy(copy, list);
  for (const char* word = first; word; word = va_arg(copy, const char*)) count++;
  va_end(copy);
  auto** words = static_cast<char**>(__builtin_alloca((count + 1) * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (size_t i = 1; i <= count; i++) words[i] = va_arg(list, char*);
  const int result = start(words);
  va_end(list);
  return result;
}

/// `system` and `popen` take no environment, and other threads may be using the process's own.
template <typename Start>
auto with_command(const char* command, Start start) {
  constexpr size_t most_stack = 16 << 10;
  const ChildEnvironment child(__environ);
  if (child.has_unreadable_runtime()) leave_preload_list();
  keep_socket_in_reach();
  if (!command || !(child.lacks_runtime() || child.has_unreadable_runtime())) return start(command);
  const char* changed = command;
  if (const size_t size = child.size_of_command(command); child.lacks_runtime() && size <= most_stack)
    changed = child.build_command(command, static_cast<char*>(__builtin_alloca(size)));
  // Under an emulator the shell is the host's.
  if (changed == command || session->is_emulated) expect_launch("sh");
  return start(changed);
}

using Spawn = int(int* pid, const char* path, const void* actions, const void* attributes, Words, Words);

} // namespace

TRACER_EXPORT int execve(const char* path, Words arguments, Words environment) noexcept {
  return execute(path, arguments, environment);
}

TRACER_EXPORT int execv(const char* path, Words arguments) noexcept {
  return execute(path, arguments, __environ);
}

TRACER_EXPORT int execvpe(const char* file, Words arguments, Words environment) noexcept {
  return search_and_execute(file, arguments, environment);
}

TRACER_EXPORT int execvp(const char* file, Words arguments) noexcept {
  return search_and_execute(file, arguments, __environ);
}

TRACER_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  va_list list;
  va_start(list, first);
  return with_arguments(first, list, [&](Words words) { return execute(path, words, __environ); });
}

TRACER_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  va_list list;
  va_start(list, first);
  return with_arguments(first, list, [&](Words words) { return execute(path, words, va_arg(list, Words)); });
}

TRACER_EXPORT int execlp(const char* file, const char* first, ...) noexcept {
  va_list list;
  va_start(list, first);
  return with_arguments(first, list, [&](Words words) { return search_and_execute(file, words, __environ); });
}

TRACER_EXPORT int fexecve(int file, Words arguments, Words environment) noexcept {
  static void* known;
  auto* real = find_next_once<int(int, Words, Words)>(known, "fexecve");
  return launch(session ? LinkTarget(file).path() : nullptr, environment,
                [&](Words changed) { return real(file, arguments, changed); });
}

long bare_execve(long number, const char* path, Words arguments, Words environment) {
  return launch(path, environment,
                [&](Words changed) { return real_syscall()(number, path, arguments, changed); });
}

long bare_execveat(long number, int folder, const char* path, Words arguments, Words environment, int flags) {
  const bool is_descriptor = session && path && !is_bad_pointer(path) && !*path;
  return launch(is_descriptor ? LinkTarget(folder).path() : path, environment, [&](Words changed) {
    return real_syscall()(number, folder, path, arguments, changed, flags);
  });
}

/// Before glibc 2.34 there is no function to pass it on to.
TRACER_EXPORT int execveat(int folder, const char* path, Words arguments, Words environment,
                           int flags) noexcept {
  return static_cast<int>(bare_execveat(SYS_execveat, folder, path, arguments, environment, flags));
}

TRACER_EXPORT int posix_spawn(int* pid, const char* path, const void* actions, const void* attributes,
                              Words arguments, Words environment) {
  static void* known;
  auto* real = find_next_once<Spawn>(known, "posix_spawn");
  return launch(path, environment,
                [&](Words changed) { return real(pid, path, actions, attributes, arguments, changed); });
}

TRACER_EXPORT int posix_spawnp(int* pid, const char* file, const void* actions, const void* attributes,
                               Words arguments, Words environment) {
  static void* known;
  auto* real = find_next_once<Spawn>(known, "posix_spawnp");
  return launch(file, environment,
                [&](Words changed) { return real(pid, file, actions, attributes, arguments, changed); });
}

TRACER_EXPORT int system(const char* command) {
  static void* known;
  const int status = with_command(command, find_next_once<int(const char*)>(known, "system"));
  if (command) after_command(status);
  return status;
}

TRACER_EXPORT void* popen(const char* command, const char* mode) {
  static void* known;
  auto* real = find_next_once<void*(const char*, const char*)>(known, "popen");
  return with_command(command, [&](const char* changed) { return real(changed, mode); });
}

} // namespace tracer::runtime
