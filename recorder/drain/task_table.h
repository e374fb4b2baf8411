// The traced processes and threads: takes in new ones, and notices when they exit. Each goes through these
// states, so that its last events are taken before its slot is freed:
//
//    running --find_exited--> exited --begin_reaping--> reapable --reap--> (gone)
#pragma once

#include "recorder/drain/thread.h"

#include <set>

namespace tracer::recorder {

struct EndedThread {
  Thread& thread;
  uint64_t time_seen_alive; ///< Zero unless `note_living` has found it.
  bool has_called_exec;     ///< It or another thread of its process.
};

class TaskTable {
public:
  using ThreadFactory =
      std::function<std::unique_ptr<Thread>(std::shared_ptr<TracedProcess>, const abi::Message::Thread&)>;

  TaskTable(Host& host, Plan& plan, ThreadFactory make_thread)
      : host_(host), plan_(plan), make_thread_(std::move(make_thread)) {}

  /// Asks the kernel about every thread and process, or only about the threads that have announced their end.
  void find_exited(bool checks_all);
  /// Notes which threads are still alive, for when nothing will tell the time of their end.
  void note_living();
  void mark_all_exited();
  /// Fixes which the next `reap` takes. The caller must then drain their rings, up to a later time than now.
  void begin_reaping();
  /// Passes each reapable thread to `end_thread`, and frees the slots.
  void reap(const std::function<void(const EndedThread&)>& end_thread);

  /// Takes and answers all waiting messages.
  void serve();

  /// After that, for a thread that was running when we attached. It need never announce itself.
  void adopt(const StackCopy& stack);

  /// Renames the threads that others have named.
  void pass_on_names();

  /// Also those that have exited, until they are reaped.
  std::vector<Thread*> threads() const;
  std::vector<uint32_t> live_pids() const;
  size_t thread_count() const { return threads_.size(); }
  uint32_t threads_seen() const { return threads_seen_; }
  size_t processes_seen() const { return pids_seen_.size(); }

private:
  enum class State : uint8_t { running, exited, reapable };
  template <typename Pointer>
  struct Entry {
    Pointer task;
    State state = State::running;
    uint64_t time_seen_alive = 0; ///< For threads, like the next.
    bool has_called_exec = false;
  };

  std::map<uint32_t, uint32_t> find_new_processes() const;
  void adopt_process(uint32_t serial, uint32_t slot);
  void serve(const std::shared_ptr<TracedProcess>& process);
  Thread& add_thread(const std::shared_ptr<TracedProcess>& process, const abi::Message::Thread& description);
  Thread* find_thread(const TracedProcess& process, uint32_t tid) const;
  void release(uint32_t slot);

  Host& host_;
  SharedMemory& memory_ = host_.memory();
  Plan& plan_;
  ThreadFactory make_thread_;
  std::map<uint32_t, Entry<std::shared_ptr<TracedProcess>>> processes_; ///< By serial number.
  std::vector<Entry<std::unique_ptr<Thread>>> threads_;
  std::vector<bool> is_adopted_; ///< By slot.

  /// A forked child needs its parent's edges, and may first show up after the parent's end.
  std::map<uint32_t, std::weak_ptr<TracedProcess>> reaped_;
  std::deque<std::shared_ptr<TracedProcess>> recently_reaped_;

  bool has_adopted_ = false;
  uint32_t threads_seen_ = 0;
  std::set<uint32_t> pids_seen_;
};

} // namespace tracer::recorder
