#include "recorder/drain/wait_log.h"

#include <algorithm>

namespace tracer::recorder {
namespace {

constexpr size_t wait_block_size = 64 << 10;

} // namespace

WaitLog::Block& WaitLog::block_with_room() {
  if (blocks_.empty() || blocks_.back().records.size() >= wait_block_size) blocks_.emplace_back();
  return blocks_.back();
}

void WaitLog::add(const trace::Wait& wait) {
  auto& [summary, records] = block_with_room();
  if (summary.waits++ == 0) summary.first_start = summary.first_end = UINT64_MAX;
  summary.blocked += is_lock(wait.kind) && wait.outcome == trace::WaitOutcome::blocked;
  summary.first_start = std::min(summary.first_start, wait.start);
  summary.first_end = std::min(summary.first_end, wait.end);
  summary.last_end = std::max(summary.last_end, wait.end);
  trace::put_record(records, wait);
}

void WaitLog::write_all_but(size_t count, trace::Writer& writer, uint64_t room) {
  const uint64_t written_before = writer.bytes_written();
  for (; blocks_.size() > count; blocks_.pop_front()) {
    const Block& block = blocks_.front();
    if (writer.bytes_written() - written_before + block.records.size() > room) continue;
    std::string summary;
    trace::put_fields(summary, block.summary);
    writer.write_block(trace::format::waits_block, summary, block.records);
    has_blocked_threads_ |= block.summary.blocked > 0;
  }
}

void WaitLog::keep_latest(uint64_t bytes) {
  while (blocks_.size() > bytes / wait_block_size + 2) blocks_.pop_front();
}

} // namespace tracer::recorder
