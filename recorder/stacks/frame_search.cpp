#include "recorder/stacks/frame_search.h"

namespace tracer::recorder {
namespace {

/// How many calls that longjmp skipped are looked past. They can lie above the sp only if their caller has
/// since taken as much stack as they had, so there are few. It also bounds the time of a search.
constexpr size_t max_skipped_calls = 16;

} // namespace

std::optional<Match> FrameSearch::in(std::span<const Frame> frames) const {
  if (goal_ == Goal::caller || goal_ == Goal::nearest_above) return caller(frames);
  return goal_ == Goal::tail_caller ? tail_caller(frames) : returning_call(frames);
}

std::optional<Match> FrameSearch::caller(std::span<const Frame> frames) const {
  // Where a function with -finstrument-functions never returns, it may not make a frame at all.
  const auto can_be_caller = [&](const Frame& frame) {
    if (frame.sp != sp_) return frame.sp > sp_;
    const bool is_named_caller = edges_[frame.edge].code == edge_.caller && edge_.caller != edge_.code;
    return edge_.flags & inlined || (edge_.flags & abi::cyg_enter && is_named_caller);
  };
  if (!can_be_caller(frames.front())) return std::nullopt;
  size_t count = frames.size();
  while (!can_be_caller(frames[count - 1])) count--;
  // An inlined call that is entered again at the same sp was left without notice.
  for (size_t i = count; i > 1 && frames[i - 1].sp == sp_; i--)
    if (frames[i - 1].edge == edge_number_) count = i - 1;

  // Calls that longjmp skipped may lie above the sp, if the caller has grown its frame since.
  const size_t most_skipped = goal_ == Goal::caller ? max_skipped_calls : 1;
  for (size_t i = count; edge_.caller && i > 0 && count - i < most_skipped; i--) {
    const Frame& frame = frames[i - 1];
    if (edges_[frame.edge].code != edge_.caller) continue;
    // The real caller may be a deeper call of the same function, which wasn't seen.
    const uint32_t flags = edges_[frame.edge].flags;
    if (i < count && (frame.spans_gap || flags & culled)) break;
    // The runtime drops nothing on account of a call that has no exit.
    if (i < count && flags & may_be_dropped && !(edges_[frames[i].edge].flags & abi::no_exit)) break;
    return Match{i - 1, frame.sp - sp_, true};
  }
  // A caller that was dropped lies above any call with no exit, so that is over.
  const auto is_over = [&](const Frame& frame) {
    return edge_.flags & caller_has_hook && edges_[frame.edge].flags & abi::no_exit && !frame.spans_gap;
  };
  while (goal_ == Goal::caller && count > 1 && is_over(frames[count - 1])) count--;
  return Match{count - 1, frames[count - 1].sp - sp_, false};
}

std::optional<Match> FrameSearch::tail_caller(std::span<const Frame> frames) const {
  std::optional<Match> best;
  if (frames.front().sp + abi::sp_tolerance < sp_) return best;
  for (size_t i = frames.size(); i-- > 0 && frames[i].sp <= sp_ + abi::sp_tolerance;) {
    const uint64_t sp = frames[i].sp;
    const Match match{i, sp > sp_ ? sp - sp_ : sp_ - sp, true};
    if (match.distance > abi::sp_tolerance || edges_[frames[i].edge].return_address != edge_.return_address)
      continue;
    if (!best || match.is_better_than(*best)) best = match;
    if (match.distance == 0) break;
  }
  return best;
}

std::optional<Match> FrameSearch::returning_call(std::span<const Frame> frames) const {
  std::optional<Match> best;
  if (edge_.flags & abi::cyg_leave) {
    for (size_t i = frames.size(); !best && frames.front().sp >= sp_ && i-- > 0;)
      if (frames[i].function == edge_.function && frames[i].sp >= sp_)
        best = Match{i, frames[i].sp - sp_, true};
    return best;
  }
  // A function that jumps to its exit hook has given up its frame, which may be of any size.
  const uint64_t reach = edge_.flags & abi::cyg_leave_by_jump ? UINT32_MAX : abi::sp_tolerance;
  if (frames.front().sp + reach < sp_) return best;
  for (size_t i = frames.size(); i-- > 0 && frames[i].sp <= sp_;) {
    const Match match{i, sp_ - frames[i].sp, true};
    if (match.distance > reach || frames[i].function != edge_.function) continue;
    if (!best || match.is_better_than(*best)) best = match;
    if (match.distance == 0) break;
  }
  return best;
}

} // namespace tracer::recorder
