// The variables that bring the runtime into a process. A program that is started without them gets them all
// the same, and the runtime then hides them from it.
#pragma once

#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// Not `getenv`, which the program may have replaced. `environment` may be null.
char* find_variable(char* const* environment, const char* name);

/// Takes the runtime out of this process's LD_PRELOAD.
void leave_preload_list();

/// Once the session is joined: keeps what a child needs, and hides what the parent had left out.
void take_over_environment();

/// What must change in an environment for its program to be traced, or else to run undisturbed.
class ChildEnvironment {
public:
  explicit ChildEnvironment(char* const* given);

  /// False if this process isn't traced, or the child belongs to another recording.
  bool is_ours() const { return change_ != Change::not_ours; }
  bool lacks_runtime() const { return change_ == Change::add; }
  /// The dynamic linker would complain on the child's standard error.
  bool has_unreadable_runtime() const { return change_ == Change::remove; }

  /// How many bytes `build` needs. A child of vfork can only take them from its stack.
  size_t size() const;
  char* const* build(void* room) const;

  /// The same for a command for sh, which gets a prefix that adds the runtime. It may fail and give
  /// `command`.
  size_t size_of_command(const char* command) const;
  const char* build_command(const char* command, char* room) const;

private:
  enum class Change { not_ours, none, add, remove };

  char* const* given_;
  const char* preload_;
  size_t count_ = 0;
  Change change_ = Change::not_ours;
};

} // namespace tracer::runtime

#pragma GCC visibility pop
