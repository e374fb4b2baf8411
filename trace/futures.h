// What a trace says about futures.
//
// A recorded trace has each poll as a call. The layouts of its arguments and result start with these steps,
// the first of which `is_of_future`, and so do the arguments of a function that drops a future:
//
//    | its address | its state: 1 byte or none | C++: its first word |      Rust's drop glue has only the
//    first.
//
// --async makes another trace of that, in which a future is one call. Those calls have the two attachments
// below.
#pragma once

#include "trace/value_text.h"

namespace tracer::trace {

/// Whether any future was polled.
bool has_futures(const Catalog& catalog);

/// A future as the runtime saw it, at the start or the end of a call.
struct FutureSnapshot {
  uint64_t address = 0;
  uint8_t state = 0;
  std::optional<int32_t> state_offset = {};
  /// C++: the function that resumes it. Null at its last suspension, and anything once it has been freed.
  uint64_t resume_function = 0;
  bool is_readable = true;
};

/// Nothing if these values aren't about a future, or are damaged.
std::optional<FutureSnapshot> read_future(const Catalog& catalog, StoredValues values, bool has_state,
                                          bool has_resume_function);

/// `format::future_summary`.
struct FutureSummary {
  uint64_t polls = 0;
  uint64_t busy_time = 0;       ///< In its polls, and in those of the futures that it awaited.
  std::string_view remark = {}; ///< What the call's ending doesn't say.

  std::string encode() const;
  /// Nothing for other values.
  static std::optional<FutureSummary> decode(StoredValues values);
};

/// `format::future_origin` is on a call that stands in for a future on another track, and has that one's tid.
/// Nothing for other values.
std::optional<uint32_t> decode_future_origin(StoredValues values);

/// Of either attachment, for people.
std::string describe_future(StoredValues values, bool has_times);

} // namespace tracer::trace
