#include "recorder/kernel/tracing_instance.h"

#include "recorder/kernel/tracefs.h"
#include "recorder/system/procfs.h"
#include "utils/error.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>

namespace tracer::recorder {
namespace {

constexpr std::string_view instance_prefix = "tracer-";

/// The kernel's tracing knows only the outermost namespace's ids, and there ours are those of other
/// processes.
void require_outermost_pids() {
  constexpr ino_t outermost = 0xeffffffc;
  struct stat status = {};
  if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != outermost)
    fail("the kernel can't be traced from inside a PID namespace. Run tracer outside the container, or start "
         "that with `--pid=host --privileged`");
}

[[noreturn]] void refuse_tracing(int error) {
  if (error == ENODEV || (error == ENOENT && geteuid() == 0))
    fail("this kernel can't be traced: it has no tracefs. It needs CONFIG_FUNCTION_TRACER");
  if (geteuid() != 0)
    fail("tracing the kernel needs root. Run tracer with sudo, or on a board with --remote root@HOST");
  fail("the kernel refuses a tracing instance: {}. A container needs --privileged, and a kernel must not be "
       "locked down for confidentiality",
       errno_text(error));
}

/// One that is still in use can't be removed.
void remove_abandoned_instances(const std::string& folder) {
  for (const std::string& name : take_tracefs_list(tracefs_instances("^tracer-[0-9]+$"))) {
    pid_t owner = 0;
    std::from_chars(name.data() + instance_prefix.size(), name.data() + name.size(), owner);
    if (owner == getpid() || (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH))
      rmdir(fmt::format("{}/{}", folder, name).c_str());
  }
}

[[noreturn]] void remove_at_end_of(int lifeline, const char* path, const std::vector<uint32_t>& descriptors) {
  setsid(); // A signal to the job must not reach it.
  for (const uint32_t fd : descriptors)
    if (static_cast<int>(fd) != lifeline) close(static_cast<int>(fd));
  char byte = 0;
  while (read(lifeline, &byte, 1) < 0 && errno == EINTR) continue;
  // A process that is killed may close the instance's files after the pipe.
  constexpr int attempts = 600;
  constexpr useconds_t pause = 50'000;
  for (int attempt = 0; attempt < attempts && rmdir(path) != 0 && errno == EBUSY; attempt++) usleep(pause);
  _exit(0);
}

} // namespace

TracingInstance::Remover::Remover(const std::string& path) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    fail("the recorder can't make a pipe: {}. Check `ulimit -n`", errno_text(errno));
  const Fd theirs(ends[0]);
  lifeline_.reset(ends[1]);
  const std::vector<uint32_t> descriptors = numbered_entries("/proc/self/fd");
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous);
  if ((pid_ = fork()) == 0) {
    lifeline_.reset();
    remove_at_end_of(theirs.get(), path.c_str(), descriptors);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (pid_ < 0) fail("the recorder can't start a process: {}. Check `ulimit -u`", errno_text(errno));
}

/// Another of our children may have a copy of the pipe, so this doesn't rely on its end.
TracingInstance::Remover::~Remover() {
  write_fully(lifeline_.get(), "!");
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

TracingInstance::TracingInstance() {
  require_outermost_pids();
  if (!root()) refuse_tracing(errno);
  const std::string folder = fmt::format("{}/instances", root());
  if (faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) != 0) refuse_tracing(errno);
  remove_abandoned_instances(folder);
  const std::string name = fmt::format("{}{}", instance_prefix, getpid());
  remover_.emplace(fmt::format("{}/{}", folder, name));
  instance_ = tracefs_instance_create(name.c_str());
  if (!instance_) refuse_tracing(errno);
}

TracingInstance::~TracingInstance() { tracefs_instance_free(instance_); }

const char* TracingInstance::root() const { return tracefs_tracing_dir(); }

bool TracingInstance::has(const std::string& file) const {
  return tracefs_file_exists(instance_, file.c_str());
}

std::string TracingInstance::read(const std::string& file) const {
  const std::unique_ptr<char, void (*)(void*)> text(
      tracefs_instance_file_read(instance_, file.c_str(), nullptr), free);
  return text ? text.get() : "";
}

bool TracingInstance::try_write(const std::string& file, const std::string& text) const {
  return tracefs_instance_file_append(instance_, file.c_str(), text.c_str()) >= 0;
}

void TracingInstance::write(const std::string& file, const std::string& text) const {
  if (!try_write(file, text))
    fail("the kernel's tracing refuses '{}' for {}: {}{}", text, file, errno_text(errno),
         errno == EPERM ? ". It may be locked down, as under Secure Boot, or bound by a security policy"
                        : "");
}

Fd TracingInstance::open(const std::string& file) const {
  return Fd(tracefs_instance_file_open(instance_, file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::vector<std::string> list_tracepoints(const std::string& glob) {
  static const char* root; // The library allocates it, but gives it out as its own, so it is kept.
  if (tracefs_tracing_dir_is_mounted(false, &root) != 1) return {};
  std::vector<std::string> names;
  const size_t colon = glob.find(':');
  const std::string systems = colon == std::string::npos ? "*" : glob.substr(0, colon);
  const std::string events = glob.substr(colon + 1);
  for (const std::string& system : take_tracefs_list(tracefs_event_systems(root))) {
    if (system == "ftrace" || fnmatch(systems.c_str(), system.c_str(), 0) != 0) continue;
    for (const std::string& event : take_tracefs_list(tracefs_system_events(root, system.c_str())))
      if (fnmatch(events.c_str(), event.c_str(), 0) == 0)
        names.push_back(fmt::format("{}:{}", system, event));
  }
  std::ranges::sort(names);
  return names;
}

} // namespace tracer::recorder
