// To follow -D, every reported call must go through C++, which makes it about three times as costly. So a
// thread now and then tries whether the limit drops twice as many calls as it lets through, and if not,
// rests.
//
//    dropping --(enough reported calls)--> on_trial --(few were too deep)--> resting
//        ^--------(many were too deep)-------' ^---------(enough events)-------'
//
// On trial, the calls that are too deep are counted and reported. At rest the assembly reports all calls, and
// the frames catch up from the ring whenever one comes to C++. So as a rule the levels stay known.
#pragma once

#include "libmcount/state.h"

namespace tracer::runtime {

struct ReviewLengths {
  uint32_t first_calls;
  uint32_t calls_between_trials;
  uint32_t calls_in_trial;
  uint32_t clear_lead; ///< In calls that were too deep.
  uintptr_t words_in_first_rest;
};

#ifdef TRACER_BRIEF_REVIEWS // For the tests, so that a short program goes through each phase many times.
inline constexpr ReviewLengths review_lengths{2, 9, 2, 1, 7};
#else
inline constexpr ReviewLengths review_lengths{1 << 12, 1 << 17, 1 << 13, 1 << 10, 1 << 18};
#endif

inline void begin_phase(DepthReview& review, DepthReview::Phase phase) {
  review.phase = phase;
  review.has_unframed_calls = true;
  review.wanted_calls = review.needless_calls = 0;
  if (phase == DepthReview::Phase::dropping) review.rests = 0;
}

/// For each call under the limit that comes to C++.
inline void review_call(DepthReview& review, bool is_too_deep, uintptr_t cursor) {
  using enum DepthReview::Phase;
  constexpr ReviewLengths lengths = review_lengths;
  (is_too_deep ? review.needless_calls : review.wanted_calls)++;
  if (review.phase == dropping) {
    if (review.wanted_calls >=
        (review.has_unframed_calls ? lengths.calls_between_trials : lengths.first_calls))
      begin_phase(review, on_trial);
  } else if (review.phase == on_trial) {
    if (review.needless_calls >= 2 * review.wanted_calls + lengths.clear_lead) {
      begin_phase(review, dropping);
    } else if (review.wanted_calls >= lengths.calls_in_trial) {
      begin_phase(review, resting);
      review.cursor_at_rest = cursor;
    }
  }
}

/// Each is twice as long as the one before, so that a program's shallow start costs little.
inline void end_rest_if_due(DepthReview& review, uintptr_t cursor) {
  constexpr uint8_t most_doublings = 4;
  const uintptr_t words_in_rest = review_lengths.words_in_first_rest << review.rests;
  if (review.phase != DepthReview::Phase::resting || cursor - review.cursor_at_rest < words_in_rest) return;
  if (review.rests < most_doublings) review.rests++;
  begin_phase(review, DepthReview::Phase::on_trial);
}

} // namespace tracer::runtime
