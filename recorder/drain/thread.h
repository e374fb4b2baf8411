// One traced thread: reads its ring, and feeds its stack tracker.
#pragma once

#include "recorder/drain/fork_points.h"
#include "recorder/system/schedule.h"

namespace tracer::recorder {

class Thread {
public:
  static constexpr uint64_t never = UINT64_MAX;

  Thread(Context& context, ForkPoints& fork_points, std::shared_ptr<Process> process,
         const abi::Message::Thread& description);

  uint32_t slot() const { return slot_; }
  uint32_t pid() const { return record_.pid; }
  uint32_t tid() const { return record_.tid; }
  Process& process() const { return *process_; }
  /// Whether it has announced its end.
  bool is_finishing() const { return is_finishing_; }

  /// The time of the first event that hasn't been taken, or `never`.
  uint64_t next_time();

  /// Takes about `batch` of the events before `horizon`. One that may involve another thread's calls waits if
  /// it is later than `others_next_time`.
  void drain(uint64_t horizon, uint64_t others_next_time, uint32_t batch);

  void add_switch(const ContextSwitch& change);
  /// Writes the waits that ended before `time`. Every event before that must have been taken.
  void write_waits(uint64_t time);

  /// Writes out what it has, so that a reader isn't kept waiting.
  void flush_events() { output_.flush(); }
  /// The same for its name too, which takes a look at /proc.
  void flush();
  /// Closes the open calls as still running, and flushes.
  void end(uint64_t time);

  uint64_t last_time() const { return output_.last_time(); }
  std::span<const Frame> open_calls() const { return tracker_.open_calls(); }

private:
  struct Wait {
    uint64_t start;
    uint64_t end;
    bool is_preempted;
  };

  struct EarlyEvent {
    uint32_t index = 0;
    uint64_t horizon = 0;
  };

  uint64_t word(uint32_t ahead) const;
  uint64_t data(uint32_t ahead) const { return abi::data_in(word(ahead), cursor_ + ahead); }
  bool waits_for_edge(abi::Event event);
  bool take_usual_events(uint64_t until, uint32_t most);
  void take(abi::Event event, uint64_t time);
  void take_attachment(uint32_t data_words, uint64_t sp, uint64_t time);
  void take_request(std::string_view bytes, uint64_t sp, uint64_t time);
  void take_values(abi::AttachmentKind kind, std::string_view bytes, uint64_t sp, uint64_t time);
  void rename(std::string name);
  void give_back_room();

  Context& context_;
  ForkPoints& fork_points_;
  std::shared_ptr<Process> process_;
  uint32_t slot_;
  abi::Ring& ring_;
  trace::Thread record_;
  ThreadOutput output_;
  StackTracker tracker_;
  CostMeter cost_meter_;

  uint32_t cursor_ = abi::ring_words;
  uint32_t cursor_at_flush_ = abi::ring_words;
  RingWindow window_;
  EarlyEvent early_event_;
  bool is_finishing_ = false;

  std::optional<ContextSwitch> switched_out_;
  std::deque<Wait> waits_;
};

} // namespace tracer::recorder
