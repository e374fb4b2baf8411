// Lets the assembly drop the calls that the recorder's filter would hide, before it looks for an edge or
// reads the clock. It drops a call if both of these hold:
//
// - `tracer_droppable` has the site, which it gets after its first call. So the recorder knows every
//   function. An entry lies at the site's low bits, and is the site XOR the distance from
//   `machine::frame_base` to the top of the frame, plus the function's `DropClass`.
// - The top of the frame is between the writer's `drop_floor` and the ceiling for that class. All of them are
//   on the thread's own stack, since only the recorder can tell which calls a fiber or a handler is under.
//   A hidden function's call must not lie above the last event either: it may be the first sign of a jump.
//   A tail call may be right at the ceiling.
//
//    stack top    main               reported, outside -F          <- the ceiling for hidden functions
//                   wanted           reported, with -D 2 levels
//                     helper         reported, with no level left  <- the ceiling for plain ones
//                       detail       dropped
//    floor
//
// The ceilings follow a small stack of `FilterFrame`s. Where that is in doubt, calls are reported. A
// function of -F changes nothing beneath another, unless levels are counted, so it then gets no frame. It
// must lie below `Writer::scope_top` for that, since a jump may have left the innermost frame behind.
//
// A function of -N that has proved brief is *silent*: a call of it only sets `Writer::silent_top`, below
// which all is dropped, and its exit clears that. If an event comes in between, the call is reported first,
// so that the recorder hides that event too. A call that may sleep is reported at once, to hide its schedule
// events.
#pragma once

#include "libmcount/sites.h"

#pragma GCC visibility push(hidden)

extern "C" uintptr_t tracer_droppable[];

namespace tracer::runtime {

/// A gate that is asleep adds `hidden` to each.
enum DropClass : uint32_t {
  plain,
  scope_changing, ///< Dropped only beneath a function of -N.
  hidden = TRACER_DROP_ANYWHERE,
};

extern bool is_filtering;

/// Once the session is joined.
void start_filter();
/// It may forget others too.
void forget_droppable_sites(Range code);
/// Whether the call at the ceiling has jumped to this one, which then counts as beneath it.
bool is_dropped_tail_call(const machine::Call& call);
/// For good: calls are reported in a way that the frames don't follow.
void give_up_filtering();

inline bool only_opens_scope(abi::SiteActions actions) {
  return (actions.flags & (actions.changes_scope | actions.triggers)) == abi::SiteActions::filter;
}

inline bool is_silent(const Site& site) { return load(site.actions.brief_calls) == UINT8_MAX; }

/// The assembly on x86-64 does the same. If it returns true, the exit must go through the stub's second half.
inline bool begin_silent_call(const Edge& edge, uintptr_t frame_top) {
  Writer& writer = this_thread().writer;
  if (load(writer.silent_top) || frame_top < load(writer.drop_floor) ||
      frame_top >= load(writer.drop_ceilings[hidden]))
    return false;
  store(writer.silent_edge, uintptr_t{edge_chains().offset_of(edge)});
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  store(writer.silent_top, frame_top);
  return true;
}

/// Returns false if the call has been reported, or is another.
inline bool end_silent_call(const Edge& edge, uintptr_t frame_top) {
  if (!is_filtering) return false;
  Writer& writer = this_thread().writer;
  const uintptr_t top = load(writer.silent_top);
  const bool is_this_call =
      top == frame_top || (top && top < frame_top && writer.silent_edge == edge_chains().offset_of(edge));
  return is_this_call && machine::swap_if_unchanged(writer.silent_top, top, uintptr_t{0});
}

/// Lasts while an event at `sp` is appended, and is then told of it. No call is dropped meanwhile, and a
/// signal handler that enters leaves the frames alone.
class FilterUpdate {
public:
  explicit FilterUpdate(uintptr_t sp) : sp_(sp), is_active_(is_filtering && begin(sp)) {}
  ~FilterUpdate() {
    if (is_active_) end();
  }
  FilterUpdate(const FilterUpdate&) = delete;

  /// Returns whether the exit must go through C++.
  bool enter(const Site& site, const Edge& edge, const machine::Call& call) const {
    return is_filtering && follow_entry(site, edge, call);
  }
  // These come before their events.
  void leave(const Edge& edge) const {
    if (is_filtering) follow_exit(edge);
  }
  void jump() const;
  /// An unwinder has passed one stub.
  void unwind() const;

private:
  static bool begin(uintptr_t sp);
  static void end();
  bool follow_entry(const Site& site, const Edge& edge, const machine::Call& call) const;
  void follow_exit(const Edge& edge) const;

  uintptr_t sp_;
  bool is_active_;
};

/// Until the next `FilterUpdate`.
inline void stop_dropping(Writer& writer) { store(writer.drop_floor, UINTPTR_MAX); }

/// The calls of a vfork child, whose frames end at `sp` or below, are over.
void forget_frames_up_to(uintptr_t sp);

} // namespace tracer::runtime

#pragma GCC visibility pop
