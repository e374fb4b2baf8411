// Knows which traced processes and threads there are: takes in new ones, and notices when they die.
#pragma once

#include "recorder/drain/thread.h"

#include <set>

namespace tracer::recorder {

class Census {
public:
  explicit Census(Context& context) : context_(context) {}

  /// Asks the kernel about every thread and process, or only about the threads that have announced their end.
  void look_for_deaths(bool thoroughly);
  void declare_all_dead();
  /// Fixes who the next `bury` takes. The caller must then drain their rings, up to a later time than now.
  void prepare_burial();
  /// Passes each dead thread to `farewell`, and frees the slots.
  void bury(const std::function<void(Thread&)>& farewell);

  /// Takes and answers all waiting messages.
  void serve();

  /// The dead among them, until they are buried.
  std::vector<Thread*> threads() const;
  std::vector<uint32_t> live_pids() const;
  uint32_t threads_seen() const { return threads_seen_; }
  size_t processes_seen() const { return pids_seen_.size(); }

private:
  enum class Life : uint8_t { alive, dead, ready_for_burial };
  template <typename Pointer>
  struct Entry {
    Pointer member;
    Life life = Life::alive;
  };

  std::map<uint32_t, uint32_t> find_new_processes() const;
  void adopt_process(uint32_t serial, uint32_t slot);
  void serve(const std::shared_ptr<Process>& process);
  void release(uint32_t slot);

  Context& context_;
  ForkPoints fork_points_;
  std::map<uint32_t, Entry<std::shared_ptr<Process>>> processes_; ///< By serial number.
  std::vector<Entry<std::unique_ptr<Thread>>> threads_;
  std::vector<bool> is_adopted_; ///< By slot.

  /// A forked child needs its parent's edges, and may first show up after the parent's end.
  std::map<uint32_t, std::weak_ptr<Process>> buried_;
  std::deque<std::shared_ptr<Process>> recently_buried_;

  uint32_t threads_seen_ = 0;
  std::set<uint32_t> pids_seen_;
};

} // namespace tracer::recorder
