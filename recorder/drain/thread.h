// One traced thread: hands the events of its ring, and its waits, to its stack tracker and its output.
#pragma once

#include "recorder/control/controller.h"
#include "recorder/drain/fork_points.h"
#include "recorder/drain/kernel_calls.h"
#include "recorder/drain/last_moments.h"
#include "recorder/drain/lock_monitor.h"
#include "recorder/drain/reading_tracker.h"
#include "recorder/drain/ring_reader.h"
#include "recorder/drain/wait_tracker.h"

namespace tracer::recorder {

/// What the summary needs of threads that have ended.
struct ThreadTotals {
  uint64_t pseudo_calls = 0;    ///< As in `CallWriter`.
  uint64_t undefined_calls = 0; ///< Calls whose edge was never described.
  uint64_t damaged_words = 0;
  uint64_t dropped_calls = 0; ///< Those that the runtime thinned out or lost, and no flight recorder counts.

  void operator+=(const ThreadTotals& more) {
    pseudo_calls += more.pseudo_calls;
    undefined_calls += more.undefined_calls;
    damaged_words += more.damaged_words;
    dropped_calls += more.dropped_calls;
  }
};

/// One thread has named another.
struct GivenName {
  uint32_t tid;
  uint64_t time;
  std::string name;
};

/// A `horizon` is a time up to which every process's messages have been served.
class Thread {
public:
  static constexpr uint64_t never = UINT64_MAX;
  /// That of a thread that we have found when attaching, until its first call.
  static constexpr uint32_t no_slot = UINT32_MAX;

  Thread(Host& host, const Clock& clock, Controller& controller, const OutputStages& stages,
         ForkPoints& fork_points, LockMonitor& lock_monitor, std::shared_ptr<TracedProcess> process,
         const abi::Message::Thread& description);

  /// Shows the calls that it had open then.
  void begin_inside(const StackCopy& stack);
  void take_slot(const abi::Message::Thread& description);

  uint32_t slot() const { return slot_; }
  uint32_t pid() const { return record_.pid; }
  uint32_t tid() const { return record_.tid; }
  uint32_t parent_pid() const { return record_.parent_pid; }
  const std::string& name() const { return record_.name; }
  const TracedProcess& process() const { return *process_; }
  /// Whether it has announced its end.
  bool is_finishing() const { return is_finishing_; }

  /// The time of the first event that hasn't been taken, or `never`.
  uint64_t next_time(uint64_t horizon) { return next_event(horizon).time; }

  /// Takes about `batch` of the events before `horizon` and the controller's cutoff. One that may involve
  /// another thread's calls waits if it is later than `others_next_time`.
  void drain(uint64_t horizon, uint64_t others_next_time, uint32_t batch);

  void add_switch(const ContextSwitch& change) {
    last_switches_.add(change);
    if (change.kind != ContextSwitch::Kind::exit) waits_.add(change);
  }
  const LastSwitches& last_switches() const { return last_switches_; }
  void add_kernel_step(KernelStep step) { kernel_.add(std::move(step)); }
  /// The time of its first event, or `never`.
  uint64_t start_time(uint64_t horizon) { return start_time_ = std::min(start_time_, next_time(horizon)); }
  /// Writes the kernel's steps, and the waits that ended, before `time`. Every event before that must have
  /// been taken.
  void write_waits(uint64_t time);
  /// After that, begins a long one that goes on, which a reader would otherwise take for time on the CPU.
  void begin_long_wait(uint64_t time);
  /// As in `ThreadOutput`.
  uint64_t catch_up(uint64_t time) { return output_.catch_up(time); }

  /// The names that it has given to other threads since the last call.
  std::vector<GivenName> take_given_names() { return std::exchange(given_names_, {}); }
  /// Unless it has had another name since `time`.
  void rename(std::string name, uint64_t time);

  /// Writes out what it has, so that a reader isn't kept waiting.
  void flush_events() { output_.flush(); }
  /// The same for its name too, which takes a look at /proc.
  void flush();
  /// Closes the open calls as still running, and flushes.
  ThreadTotals end(uint64_t time);

  uint64_t last_time() const { return output_.last_time(); }
  std::span<const Frame> open_calls() const { return tracker_.open_calls(); }
  bool has_run_fiber() const { return tracker_.has_run_fiber(); }

private:
  /// An event that came before its edge, and the horizon at which it was first seen.
  struct EarlyEvent {
    uint32_t index = 0;
    uint64_t horizon = 0;
  };

  struct NextEvent {
    abi::Event event;
    uint64_t time; ///< `never` if there is none.
  };

  NextEvent next_event(uint64_t horizon);
  bool waits_for_edge(abi::Event event, uint64_t horizon);
  uint64_t most_ahead_of_others() const;
  uint32_t flags_of(uint32_t edge) const;
  void write_oldest_wait(uint64_t latest_end);
  void take(abi::Event event, uint64_t time);
  void take_call_event(abi::Event event, std::string_view data, uint64_t sp, uint64_t time);
  void take_notice(abi::Notice notice, std::string_view data, uint64_t sp, uint64_t time);
  void take_gap(abi::Notice notice, uint64_t time);
  void take_unseen_exit(std::string_view data, uint64_t sp, uint64_t time);
  void take_request(std::string_view bytes, uint64_t sp, uint64_t time);

  Host& host_;
  Controller& controller_;
  const OutputStages& stages_;
  ForkPoints& fork_points_;
  std::shared_ptr<TracedProcess> process_;
  uint32_t slot_;
  trace::Thread record_;
  RingReader ring_;
  WaitTracker waits_;
  ThreadOutput output_;
  StackTracker tracker_;
  LockMonitor& lock_monitor_;
  ThreadLocks& locks_ = lock_monitor_.add_thread(process_, record_.id);
  ReadingTracker readings_{stages_.selection, tracker_, output_};
  KernelCalls kernel_{stages_, output_};
  CostMeter cost_meter_;
  LastSwitches last_switches_;
  std::vector<GivenName> given_names_;
  uint64_t time_of_name_ = 0;
  uint64_t start_time_ = never;

  uint32_t cursor_at_flush_ = ring_.cursor();
  EarlyEvent early_event_;
  uint64_t undefined_calls_ = 0;
  uint64_t dropped_calls_ = 0;
  uint64_t damaged_words_seen_ = 0;
  bool is_finishing_ = false;
};

} // namespace tracer::recorder
