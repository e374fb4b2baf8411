// Rebuilds one thread's open calls from entries and exits that need not nest, and passes on ones that do.
//
// No event says that a jump or a switch of stacks has happened, but the next event's sp shows it: the calls
// below that on the same stack are gone, and those on another stack are waiting. `FrameSearch` finds the open
// call that an event belongs to, `StackClassifier` judges whether it is on the same stack, and this class
// opens and closes calls accordingly. docs/stack-inference.md has examples.
#pragma once

#include "abi/ring.h"
#include "recorder/stacks/call_sink.h"
#include "recorder/stacks/stack_classifier.h"

#include <functional>
#include <utility>

namespace tracer::recorder {

/// What a ring's events count from.
struct RingWindow {
  static constexpr int fraction_bits = 28;

  uint64_t time = 0;
  uint64_t sp = 0;
  uint64_t tick_length = uint64_t{1} << fraction_bits; ///< In nanoseconds, as a fixed-point number.

  uint64_t time_of(abi::Event event) const { return time + (event.time() * tick_length >> fraction_bits); }
  uint64_t sp_of(abi::Event event) const { return sp + event.sp(); }
  void take_sp_base(uint64_t word, uint32_t index) { sp = abi::data_in(word, index) * abi::sp_base_unit; }
};

class StackTracker final : private FiberRunner {
public:
  /// Gets each call that an exit ends, while that is the innermost.
  using BeforeExit = std::function<void(const Frame&)>;

  /// `edges` and `fibers` are shared by the threads of a process. `stack_top` is as in `ThreadStack`.
  StackTracker(CallSink& sink, std::vector<Edge>& edges, Fibers& fibers, const TracingGaps& gaps,
               uint64_t stack_top)
      : stack_{stack_top}, sink_(sink), edges_(edges), fibers_(fibers), gaps_(gaps) {}
  ~StackTracker() { fibers_.remove_runner(*this); }
  StackTracker(const StackTracker&) = delete;

  /// Takes entries and exits for as long as each is written, comes before `until`, and nests plainly. `words`
  /// are of one lap, from index `first` on. Returns how many it took, which may be fewer.
  size_t take_usual_events(std::span<const uint64_t> words, uint32_t first, RingWindow& window,
                           uint64_t until);
  /// Those of the last such run that concern locks.
  std::span<const LockEvent> take_lock_events() {
    return {lock_events_.data(), std::exchange(lock_count_, 0)};
  }

  void enter(uint32_t edge, uint64_t sp, uint64_t time, const CapturedValues* arguments = nullptr);
  /// After a tail call several calls return here, and each gets the result.
  void leave(uint32_t edge, uint64_t sp, uint64_t time, const CapturedValues* result = nullptr,
             trace::Ending ending = trace::Ending::returned, const BeforeExit& before_exit = {});
  /// The thread is running at `sp`. Returns false if no open call is near that.
  bool catch_up(uint64_t sp, uint64_t time);
  /// A signal has come while the thread was at `sp`.
  void expect_handler(uint64_t sp) { interrupted_sp_ = sp; }
  /// An unwinder that runs at `sp` has passed one traced call.
  void unwind(uint64_t sp, uint64_t time);
  /// The thread goes on at `sp`, by `longjmp`.
  void jump(uint64_t sp, uint64_t time);
  /// The calls up to `sp`, on any stack, may have ended unseen.
  void lose_exits_up_to(uint64_t sp, uint64_t time);
  /// The thread has left its outermost function.
  void finish(uint64_t time);
  /// The recording or the process ends here.
  void cut_off(uint64_t time);

  const ThreadStack& stack() const { return stack_; }
  /// Some edges will have an `Edge::call_site`.
  void expect_call_sites() { data_ = Data::any; }

  /// For a forked child. If its parent's stack isn't known, the inherited calls show as they return.
  void inherit(const ThreadStack* parent, uint64_t time);

  /// For a thread that was running when we attached, before its first event.
  void begin_inside(std::span<const Frame> frames, uint64_t time);
  void set_stack_top(uint64_t top) { stack_.top = top; }

  bool is_on_fiber() const { return stack_.fiber_start != 0; }
  bool has_run_fiber() const { return has_run_fiber_; }
  /// Outermost first.
  std::span<const Frame> open_calls() const { return std::span(stack_.frames).subspan(1); }

private:
  /// A longer chain of tail calls is shortened, so that an endless one takes no memory.
  static constexpr uint32_t max_tail_depth = 1000;

  static constexpr size_t fewest_spare_frames = 8;

  enum class Start : uint8_t { same_segment, new_segment, new_fiber };

  /// What the hot loop looks for. It stays as quick as the events so far allow.
  enum class Data : uint8_t { none, of_locks, any };

  bool learn_plain_call(const Frame* top, uint32_t edge, uint64_t sp);
  template <Data data>
  size_t take_run(std::span<const uint64_t> words, uint32_t first, RingWindow& window, uint64_t until);

  std::span<const Frame> running_fiber() const override {
    return std::span(stack_.frames).subspan(stack_.fiber_start);
  }
  void park_fiber() override { suspend_fiber(sink_.last_time()); }
  bool has_seen_every_call() const {
    return gaps_.changes == 0 && unseen_opening_ == trace::Opening::resumed;
  }
  void mark_frames_in_gap();
  FiberRunner* last_host(const FrameSearch& search, std::optional<Match> best) const;
  std::optional<FoundFrame> find(const FrameSearch& search);
  std::optional<FoundFrame> find_here_or_parked(const FrameSearch& search);

  bool take_second_entry(const Edge& edge, uint64_t sp);
  void look_up_caller(Edge& edge) const;
  Start return_to_caller(uint32_t edge, uint64_t sp, uint64_t time);
  bool return_to_tail_caller(uint32_t edge, uint64_t sp, uint64_t time);
  void prepare_for_handler(const Edge& edge, uint64_t sp, uint64_t time);
  void return_to(const FoundFrame& found, uint64_t time);

  void open(Frame frame, Start start, uint64_t time, trace::Opening opening);
  void reopen(const Frame& frame, bool starts_fiber, uint64_t time, trace::Opening opening);
  void close_down_to(size_t count, uint64_t time, trace::Ending ending);
  void close_with_tail_callers(uint64_t time, trace::Ending ending, const CapturedValues* result = nullptr,
                               const BeforeExit& before_exit = {});
  void suspend_fiber(uint64_t time);
  void forget_fibers_in(SpRange memory) { fibers_.forget_between(memory.lowest, memory.highest); }

  ThreadStack stack_;
  CallSink& sink_;
  std::vector<Edge>& edges_;
  Fibers& fibers_;
  const TracingGaps& gaps_;
  const StackClassifier classifier_{stack_, edges_, fibers_};
  static thread_local std::vector<LockEvent> lock_events_; ///< Too large for each thread to have its own.
  size_t lock_count_ = 0;
  size_t spare_frames_ = fewest_spare_frames; ///< How much deeper a run can get. Each costs it a little.
  uint64_t gap_changes_seen_ = 0;
  std::optional<uint64_t> interrupted_sp_;
  bool has_new_stack_ = true;
  bool has_run_fiber_ = false;
  Data data_ = Data::none;
  trace::Opening unseen_opening_ = trace::Opening::resumed; ///< For a call whose exit is all that we see.
  std::pair<uint64_t, size_t> last_unwind_;                 ///< Its sp, and the count of frames that it left.
};

} // namespace tracer::recorder
