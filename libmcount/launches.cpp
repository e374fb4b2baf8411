#include "libmcount/launches.h"

#include "libmcount/session.h"
#include "libmcount/text.h"

#include <fcntl.h>

namespace tracer::runtime {
namespace {

using LaunchState = abi::Launch::State;

abi::Launch launch_of(const char* path) {
  const char* name = path;
  for (; *path; path++)
    if (*path == '/') name = path + 1;
  abi::Launch launch{};
  for (size_t i = 0; name[i] && i < sizeof launch.name - 1; i++) launch.name[i] = name[i];
  return launch;
}

bool change_state(abi::Launch& launch, LaunchState from, LaunchState to) {
  return __atomic_compare_exchange(&launch.state, &from, &to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

} // namespace

LinkTarget::LinkTarget(const char* link) { read(link); }

LinkTarget::LinkTarget(int descriptor) {
  if (descriptor < 0) return;
  char link[32];
  copy_number(copy_text(link, "/proc/self/fd/"), descriptor);
  read(link);
}

void LinkTarget::read(const char* link) {
  if (syscall(SYS_readlinkat, AT_FDCWD, link, path_, sizeof path_) == sizeof path_) path_[0] = 0;
}

void expect_launch(const char* path) {
  const abi::Launch wanted = launch_of(path);
  // With no name, or by way of the dynamic linker or the emulator, the program wouldn't know its entry.
  if (!*wanted.name || after_prefix(wanted.name, "ld-linux") || after_prefix(wanted.name, "ld-musl") ||
      (session->is_emulated && after_prefix(wanted.name, "qemu-")))
    return;
  for (abi::Launch& launch : session->launches) {
    if (!change_state(launch, LaunchState::free, LaunchState::being_written)) continue;
    __builtin_memcpy(launch.name, wanted.name, sizeof launch.name);
    copy_text(launch.path, length_of(path) < sizeof launch.path ? path : "");
    return publish(launch.state, LaunchState::pending);
  }
}

bool settle_launch(const char* path) {
  const abi::Launch wanted = launch_of(path);
  for (abi::Launch& launch : session->launches) {
    if (load(launch.state) != LaunchState::pending) continue;
    machine::fence();
    if (is_same_text(wanted.name, launch.name) &&
        change_state(launch, LaunchState::pending, LaunchState::free))
      return true;
  }
  return false;
}

} // namespace tracer::runtime
