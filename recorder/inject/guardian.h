// The process that attaches and detaches. It is in a session of its own, so whatever stops or kills the
// recorder doesn't catch the traced process half stopped. If the recorder dies, it detaches.
#pragma once

#include "recorder/system/program.h"
#include "recorder/system/shared_memory.h"
#include "recorder/system/stack_copy.h"

namespace tracer::recorder {

/// The recorder's end of it.
class Guardian {
public:
  enum class Task : uint8_t { attach = 1, only_detach }; ///< `ask_to_detach` sends a zero.

  struct News {
    enum class Kind : char {
      injected, ///< The agent is running, and needs the recorder's answers.
      attached,
      failed, ///< It has detached, since it can't go on.
      detached,
      died,
    };
    Kind kind;
    std::string text; ///< Why it has failed, or why the code couldn't be put back.
  };

  /// It forks, so no other thread may be starting: the child would inherit its lock on a sanitizer's
  /// allocator.
  Guardian(const Program& program, SharedMemory& memory);
  ~Guardian();
  Guardian(const Guardian&) = delete;

  void begin(Task task) const;
  /// It waits only for a moment. If someone has stopped the guardian, this continues it.
  std::optional<News> take_news(bool waits);
  void ask_to_detach() const;
  /// Those since the last call. A thread's is there before any of its events.
  std::vector<StackCopy> take_stacks();

private:
  Fd socket_;
  Fd stacks_;
  uint64_t stacks_taken_ = 0; ///< In bytes.
  int pid_ = -1;
};

} // namespace tracer::recorder
