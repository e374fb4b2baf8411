// To follow -D, every reported call must go through C++, which makes it about three times as costly. So a
// thread now and then tries whether the limit drops more calls than it lets through, and if not, rests.
//
//    dropping --(enough reported calls)--> on_trial --(few were too deep)--> resting
//        ^--------(many were too deep)-------' ^---------(enough events)-------'
//
// On trial, the calls that are too deep are counted and reported. At rest the assembly reports all calls. The
// thread then starts counting levels afresh from the calls that are open, which can only drop too few.
#pragma once

#include "libmcount/state.h"

namespace tracer::runtime {

/// For each call under the limit that comes to C++.
inline void review_call(DepthReview& review, bool is_too_deep, uintptr_t cursor) {
  using enum DepthReview::Phase;
  constexpr uint32_t first_calls = 1 << 12;
  constexpr uint32_t calls_between_trials = 1 << 17;
  constexpr uint32_t calls_in_trial = 1 << 13;
  constexpr uint32_t clear_lead = 1 << 10;
  const auto begin = [&](DepthReview::Phase phase) { review = {phase, true, 0, 0, cursor}; };
  (is_too_deep ? review.needless_calls : review.wanted_calls)++;
  if (review.phase == dropping) {
    if (review.wanted_calls >= (review.has_unframed_calls ? calls_between_trials : first_calls))
      begin(on_trial);
  } else if (review.phase == on_trial) {
    if (review.needless_calls >= 2 * review.wanted_calls + clear_lead)
      begin(dropping);
    else if (review.wanted_calls >= calls_in_trial)
      begin(review.needless_calls < review.wanted_calls ? resting : dropping);
  }
}

/// Returns whether it has.
inline bool end_rest_if_due(DepthReview& review, uintptr_t cursor) {
  constexpr uintptr_t words_in_rest = 1 << 22;
  if (review.phase != DepthReview::Phase::resting || cursor - review.cursor_at_rest < words_in_rest)
    return false;
  review = {DepthReview::Phase::on_trial, true, 0, 0, 0};
  return true;
}

} // namespace tracer::runtime
