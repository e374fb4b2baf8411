#include "trace/chunk_decoder.h"

#include "trace/decoding.h"
#include "utils/error.h"

#include <algorithm>

namespace tracer::trace {
namespace {

namespace op = format::op;

constexpr auto last_opening = static_cast<uint16_t>(Opening::start_unknown);

uint16_t operation_at(const char* column, size_t index) {
  uint16_t operation = 0;
  std::memcpy(&operation, column + index * sizeof operation, sizeof operation);
  return operation;
}

} // namespace

ChunkDecoder::ChunkDecoder(const format::ChunkSummary& summary, std::string_view body, Part part,
                           FunctionId unknown_function)
    : time_(summary.start), end_time_(summary.start + summary.span), unknown_function_(unknown_function) {
  ByteReader in(as_bytes(body), "a chunk");
  read_outline(get_text(in), summary);
  if (part == Part::outline) return;
  const size_t events = summary.events;
  operations_ = get_column(in, events * sizeof(uint16_t));
  steps_ = get_column(in, events);
  extras_ = get_column(in, format::max_extras_size);
  if (operations_.size() != events * sizeof(uint16_t) || steps_.size() != events)
    in.fail_here("a column is too short");
  extras_reader_ = ByteReader(as_bytes(extras_), "a chunk's extras");
  check_nesting();
}

void ChunkDecoder::read_outline(std::string_view bytes, const format::ChunkSummary& summary) {
  ByteReader in(as_bytes(bytes), "a chunk's outline");
  outline_.open_before = read_open_calls(in, 0);
  const auto& before = outline_.open_before;
  if (before.size() > summary.depth || (!before.empty() && before.back().start > summary.start))
    in.fail_here("the open calls don't fit the chunk");
  uint64_t time = summary.start;
  for (uint64_t count = get_at_most(in, before.size()); count > 0; --count) {
    const auto ending = static_cast<Ending>(get_at_most(in, static_cast<uint16_t>(last_ending)));
    time += get_at_most(in, end_time_ - time);
    outline_.exits.push_back(Event::exit(time, ending));
  }
  outline_.open_after = read_open_calls(in, time);
}

std::vector<OpenCall> ChunkDecoder::read_open_calls(ByteReader& in, uint64_t time) const {
  const size_t most = std::min(in.remaining(), format::max_chunk_events + format::listed_callers);
  std::vector<OpenCall> calls(static_cast<size_t>(get_at_most(in, most)));
  for (OpenCall& call : calls) {
    call.function = read_function(in);
    call.opening = static_cast<Opening>(get_at_most(in, last_opening));
    call.start = time += get_at_most(in, end_time_ - time);
  }
  return calls;
}

FunctionId ChunkDecoder::read_function(ByteReader& in) const {
  return static_cast<FunctionId>(std::min<uint64_t>(in.varint(), unknown_function_));
}

/// Consumers pop their stacks unchecked, so the events must agree with the outline.
void ChunkDecoder::check_nesting() const {
  int depth = 0;
  int lowest = 0;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const uint16_t operation = operation_at(operations_.data(), i);
    depth += (operation > op::attach) - (operation < op::attach);
    lowest = std::min(lowest, depth);
  }
  if (-lowest != std::ssize(outline_.exits) || depth - lowest != std::ssize(outline_.open_after))
    fail("a chunk's events don't match its outline");
}

std::span<Event> ChunkDecoder::decode(std::span<Event> out) {
  // Locals, because the compiler must assume that storing an event changes the members.
  const char* const operations = operations_.data();
  const char* const steps = steps_.data();
  const FunctionId unknown_function = unknown_function_;
  const size_t end = position_ + out.size();
  uint64_t time = time_;
  Event* event = out.data();
  for (size_t i = position_; i < end; ++i) {
    const uint32_t operation = operation_at(operations, i);
    const auto step = static_cast<uint8_t>(steps[i]);
    // Plain entries and exits share a path with no branch between them to mispredict.
    if (operation - 1 < op::call - 1U || step == format::long_step) [[unlikely]] {
      time_ = time;
      if (decode_with_extras(i, *event)) ++event;
      time = time_;
      continue;
    }
    time += step;
    const auto kind = static_cast<Event::Kind>(operation != op::leave);
    *event++ = {time, std::min(operation - op::call, unknown_function), kind, 0};
  }
  position_ = end;
  time_ = time;
  if (time > end_time_) fail("a chunk's events outlast it");
  return {out.data(), event};
}

std::string_view ChunkDecoder::bytes(const Event& value) const {
  ByteReader in(as_bytes(extras_).subspan(value.function));
  return get_text(in);
}

/// Returns false for an attachment from a later release, which makes no event.
bool ChunkDecoder::decode_with_extras(size_t index, Event& event) {
  const uint16_t operation = operation_at(operations_.data(), index);
  const auto step = static_cast<uint8_t>(steps_[index]);
  time_ +=
      step == format::long_step ? get_at_most(extras_reader_, end_time_ - std::min(time_, end_time_)) : step;
  if (operation >= op::call) {
    event = Event::entry(std::min<FunctionId>(operation - op::call, unknown_function_), time_);
  } else if (operation <= op::leave + static_cast<uint16_t>(last_ending)) {
    event = Event::exit(time_, static_cast<Ending>(operation - op::leave));
  } else if (operation >= op::open && operation <= op::open + last_opening) {
    event = Event::entry(read_function(extras_reader_), time_, static_cast<Opening>(operation - op::open));
  } else if (operation == op::attach) {
    const uint64_t kind = extras_reader_.varint();
    const auto place = static_cast<uint32_t>(extras_reader_.offset());
    const size_t size = get_text(extras_reader_).size();
    if (kind == format::argument_bytes || kind == format::result_bytes)
      differences_.restore(std::span(extras_).subspan(extras_reader_.offset() - size, size));
    if (!format::is_arguments(kind) && !format::is_result(kind) && kind != format::hidden_time &&
        kind != format::call_site)
      return false;
    event = Event::attachment(static_cast<format::Attachment>(kind), time_, place);
  } else {
    fail("a chunk has the unknown operation {}", operation);
  }
  return true;
}

} // namespace tracer::trace
