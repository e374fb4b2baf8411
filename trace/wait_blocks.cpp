#include "trace/wait_blocks.h"

#include "trace/decoding.h"
#include "utils/error.h"

#include <algorithm>

namespace tracer::trace {

// Kinds and outcomes from a later release pass for those that claim the least.
static void get_field(ByteReader& in, WaitKind& kind) {
  kind = static_cast<WaitKind>(std::min(in.varint(), static_cast<uint64_t>(WaitKind::futex)));
}

static void get_field(ByteReader& in, WaitOutcome& outcome) {
  outcome = static_cast<WaitOutcome>(std::min(in.varint(), static_cast<uint64_t>(WaitOutcome::pending)));
}

Wait get_wait(std::string_view fields) {
  auto wait = get_fields<Wait>(fields);
  if (wait.start > wait.since || wait.since > wait.end || wait.end > format::max_time)
    fail("a wait's times are out of order");
  wait.other_start = std::clamp(wait.other_start, wait.since, wait.end);
  wait.other_end = std::clamp(wait.other_end, wait.other_start, wait.end);
  return wait;
}

std::string unpack_waits(std::string_view body) {
  ByteReader in(as_bytes(body), "a block of waits");
  return get_column(in, format::max_waits_size);
}

WaitBlocks::Contents WaitBlocks::read(const Place& place, const Catalog& catalog) const try {
  Contents contents;
  size_t count = 0;
  const auto renumber = [this](ThreadId& thread) {
    const auto found = thread_ids_.find(thread);
    thread = found == thread_ids_.end() || thread == Wait::nobody ? Wait::nobody : found->second;
  };
  const std::string records = unpack_waits(input_.read(place.body_offset, place.body_size));
  for_each_record(records, [&](uint64_t type, std::string_view fields) {
    if (type == format::Layout<LockHolds>::type) contents.holds.push_back(get_fields<LockHolds>(fields));
    if (type != format::Layout<Wait>::type) return;
    if (++count > place.summary.waits) fail("a block has more waits than it says");
    Wait wait = get_wait(fields);
    renumber(wait.thread);
    renumber(wait.other);
    if (wait.thread != Wait::nobody && wait.function < catalog.functions.size())
      contents.waits.push_back(std::move(wait));
  });
  return contents;
} catch (const Error& error) {
  fail("{} was not written correctly ({}); record it again", catalog.name, error.what());
}

} // namespace tracer::trace
