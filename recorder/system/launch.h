// Starts the program with the runtime preloaded.
#pragma once

#include "abi/session.h"
#include "recorder/system/program.h"
#include "utils/file.h"

#include <functional>
#include <optional>
#include <set>
#include <utility>

namespace tracer::recorder {

/// What to pass to execve.
struct Invocation {
  std::string path;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  Fd runtime_alias; ///< Keeps the path in LD_PRELOAD valid, if the runtime's own can't be written there.
};

Invocation plan_invocation(const Program& program, const std::string& session_address);

std::vector<std::string> own_environment();
/// The variables that we don't have ourselves, as NAME=VALUE for a shell.
std::vector<std::string> settings_for_shell(const Invocation& invocation);

/// Replaces this process, or returns the errno.
int execute(const Invocation& invocation);
/// Waits until the process at the other end closes the socket by exec. Fails if it sends an errno instead.
void await_exec(int socket, const std::string& path);

struct ExitStatus {
  int code = 0;
  int signal = 0;

  /// As a shell reports it.
  int number() const { return signal ? 128 + signal : code; }
};

/// A child process that waits before its exec, so that its pid can be used first.
class Child {
public:
  /// `before_exec`, if there is one, runs in the child at once.
  Child(const Invocation& invocation, const std::function<void()>& before_exec);

  uint32_t pid() const { return pid_; }

  /// Lets it exec. Fails if that does. If this is never called, the child exits.
  void start();
  // The two halves of that.
  void release() const;
  void await_exec();
  /// Nothing while it runs.
  std::optional<ExitStatus> try_reap() const;
  /// The signal that has stopped it since the last call, or zero.
  int take_stop_signal() const;

private:
  std::string path_;
  Fd socket_;
  int pid_;
};

/// While one exists, descendants whose parents end become our children. So each descendant that is alive has
/// a child of ours among its ancestors, or is one.
class Subreaper {
public:
  Subreaper();
  ~Subreaper();
  Subreaper(const Subreaper&) = delete;

  /// The children that we have now are no orphans: the program, our helpers, and any that a shell left us.
  void exclude_current_children();
  /// Reaps the orphans that have ended. It is cheap if there are none.
  void reap_ended();
  /// The same, and then says whether any is left.
  bool has_orphans();
  /// The orphans reaped since the last call that a signal ended.
  std::vector<abi::Signalled> take_signalled() { return std::exchange(signalled_, {}); }
  /// The process that would adopt them if we didn't. Linux doesn't tell, so this lets an orphan go to it.
  static uint32_t find_next_reaper();

private:
  bool try_reap(int pid);

  std::set<int> excluded_;
  std::vector<abi::Signalled> signalled_;
};

} // namespace tracer::recorder
