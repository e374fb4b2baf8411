#pragma once

namespace tracer::abi {

/// What AddressSanitizer and LeakSanitizer need in order to behave as they do untraced. The first would
/// refuse to run behind a preloaded library. Their quick walk by frame pointers would find stubs in place of
/// the callers, so that no suppression matched. The slow one goes through libmcount/preload/walks.cpp.
inline constexpr char sanitizer_options[] = "verify_asan_link_order=0:fast_unwind_on_malloc=0";

} // namespace tracer::abi
