// Rebuilds one thread's open calls from entries and exits that need not nest, and passes on ones that do.
//
// No event says that a jump or a switch of stacks has happened. The next event's sp does: the calls
// below it on the same stack are gone, and those on another stack are waiting.
//
//     frames_:  | sentinel | the thread's own stack | a fiber's stack | a signal handler's |
//                          ^ runs_[0]               ^ runs_[1]        ^ runs_[2]
//                                                     fiber_start_
//
// The thread's own calls stay open beneath a fiber's. There is one fiber at a time: the others are in
// `Fibers`.
#pragma once

#include "recorder/drain/thread_output.h"
#include "recorder/stacks/frame_search.h"
#include "recorder/stacks/ring_window.h"

namespace tracer::recorder {

class StackTracker {
public:
  struct Snapshot {
    std::vector<Frame> frames;
    size_t fiber_start = 0;
  };

  StackTracker(ThreadOutput& output, std::vector<Edge>& edges, Fibers& fibers, uint64_t stack_top,
               const bool& misses_calls)
      : output_(output), edges_(edges), fibers_(fibers), stack_top_(stack_top), misses_calls_(misses_calls) {}
  ~StackTracker() { fibers_.hosts.erase(this); }
  StackTracker(const StackTracker&) = delete;

  /// Takes entries and exits for as long as each is written, comes before `until`, and looks like an earlier
  /// one on its edge. `words` are of one lap. Returns how many it took, which may be fewer.
  size_t take_usual_events(std::span<const uint64_t> words, uint32_t lap, RingWindow window, uint64_t until);

  using ResultOf = std::function<std::string(trace::FunctionId)>;

  void enter(uint32_t edge, uint64_t sp, uint64_t time, std::string_view arguments = {});
  /// `result_of` is asked for each call that returns here: after a tail call there are several.
  void leave(uint32_t edge, uint64_t sp, uint64_t time, const ResultOf& result_of = {});
  /// The thread is running at `sp`. Returns false if no open call is near that.
  bool catch_up(uint64_t sp, uint64_t time);
  /// An unwinder that runs at `sp` has passed one traced call.
  void unwind(uint64_t sp, uint64_t time);
  /// The thread has left its outermost function.
  void finish(uint64_t time);
  /// The recording or the process ends here.
  void cut_off(uint64_t time);

  Snapshot snapshot() const { return {frames_, fiber_start_}; }
  /// For a forked child. With no snapshot its inherited calls show as they return.
  void inherit(const Snapshot* parent, uint64_t time);

  bool is_on_fiber() const { return fiber_start_ != 0; }
  bool has_run_fiber() const { return has_run_fiber_; }
  /// Outermost first.
  std::span<const Frame> open_calls() const { return std::span(frames_).subspan(1); }

private:
  /// A longer chain of tail calls is shortened, so that an endless one takes no memory.
  static constexpr uint32_t max_tail_depth = 1000;

  struct Found : Match {
    std::optional<Fibers::Handle> parked; ///< If set, `index` is within that fiber.
  };
  enum class Start : uint8_t { same_run, new_run, new_fiber };

  std::span<const Frame> run(size_t number) const;
  std::optional<Found> find(const FrameSearch& search);
  void call_back_migrated_fiber(uint64_t sp);
  bool is_innermost(const Found& found) const;
  bool is_near_enough(const Found& found, const Edge& edge) const;
  bool is_on_own_stack(uint64_t sp, uint64_t reach) const;

  Start return_to_caller(uint32_t edge, uint64_t sp, uint64_t time);
  bool return_to_tail_caller(uint32_t edge, uint64_t sp, uint64_t time);
  void drop_abandoned_handler(uint64_t sp, uint64_t time);
  void return_to(const Found& found, uint64_t time);

  void open(Frame frame, Start start, uint64_t time, trace::Opening opening);
  void reopen(const Frame& frame, bool starts_fiber, uint64_t time, trace::Opening opening);
  void close_down_to(size_t count, uint64_t time, trace::Ending ending);
  void close_with_tail_callers(uint64_t time, trace::Ending ending);
  void close_with_results(uint64_t time, const ResultOf& result_of);
  void suspend_fiber(uint64_t time);

  std::vector<Frame> frames_{1};
  ThreadOutput& output_;
  std::vector<Edge>& edges_;
  Fibers& fibers_;
  uint64_t stack_top_;
  const bool& misses_calls_;
  std::vector<size_t> runs_;
  size_t fiber_start_ = 0;
  bool has_new_stack_ = true;
  bool has_run_fiber_ = false;
  trace::Opening unseen_opening_ = trace::Opening::resumed;
  std::pair<uint64_t, size_t> last_unwind_; ///< Its sp, and the count of frames that it left.
};

} // namespace tracer::recorder
