#include "trace/chunk_encoder.h"

#include <bit>

namespace tracer::trace {
namespace {

static_assert(std::endian::native == std::endian::little, "the operation column is written as it lies");
static_assert(ValueRun::slack >= ValueDifferences::most_bytes - 1);

constexpr size_t first_capacity = 64;
constexpr size_t longest_varint = 10;

char* write_varint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out = static_cast<char>(value);
  return out + 1;
}

/// Larger chunks compress better and sooner, but the writer and `replay` hold one for each thread.
size_t extras_per_chunk(uint32_t threads) {
  constexpr size_t for_all_threads = 4 << 20;
  return std::clamp<size_t>(for_all_threads / std::max(threads, 1U), 128 << 10, 512 << 10);
}

size_t room_for_attachment(size_t size) { return 2 * longest_varint + size + ValueDifferences::most_bytes; }

bool fits(const ValueRun::Values& values, ptrdiff_t room) {
  return values.size <= format::max_attachment_size &&
         std::cmp_less_equal(room_for_attachment(values.size), room);
}

template <typename Item>
std::string_view bytes_of(const std::vector<Item>& items, size_t count) {
  return {reinterpret_cast<const char*>(items.data()), count * sizeof(Item)};
}

void put_open_call(std::string& out, const OpenCall& call, uint64_t& previous_start) {
  put_field(out, call.function);
  put_field(out, call.opening);
  put_field(out, call.start - previous_start);
  previous_start = call.start;
}

} // namespace

void ChunkEncoder::append(PlainRun run) { put_run<false>({run}); }

void ChunkEncoder::append(const ValueRun& run) {
  run.sites.empty() ? put_run<true>(run) : run.send_to(*this);
}

template <bool with_values>
[[gnu::flatten]] void ChunkEncoder::put_run(ValueRun run) {
  uint64_t origin = run.calls.origin;
  for (std::span<const PlainEvent> events = run.calls.events; !events.empty(); origin = time_) {
    const PlainEvent& first = events.front();
    if constexpr (with_values)
      run.take({origin, {&first, 1}, origin + first.step}).send_to(*this);
    else
      first.send_to(*this, origin + first.step);
    events = events.subspan(1);
    if (!events.empty()) events = events.subspan(put_short_events<with_values>(events, run.values));
  }
}

/// Stops at the first that has a long step or needs more room. Returns how many it took, and takes their
/// values off `all_values`. It sums only the low halves of times, for the sake of 32-bit cores.
template <bool with_values>
[[gnu::noinline]] size_t ChunkEncoder::put_short_events(std::span<const PlainEvent> events,
                                                        std::span<const ValueRun::Values>& all_values) {
  events = events.first(std::min<size_t>(events.size(), (limit_ - count_) / (with_values ? 2 : 1)));
  auto time = static_cast<uint32_t>(time_);
  const uint32_t most_ahead = UINT32_MAX - events.size() * format::long_step;
  if (time > most_ahead || time_ - start_ > most_ahead) return 0;
  const uint64_t high_half = time_ >> 32 << 32;
  uint16_t* operation = operations_.data() + count_;
  Step* step = steps_.data() + count_;
  const OpenCall* const floor = stack_.data() + floor_;
  const OpenCall* const ceiling = stack_.data() + stack_capacity_;
  OpenCall* next = stack_.data() + depth_;
  uint32_t longest_call = 0;
  const ValueRun::Values* values = all_values.data();
  const ValueRun::Values* const values_end = values + all_values.size();
  char* extra = extras_.data() + extras_size_;
  const char* const extras_end = extras_.data() + std::min(extras_.size(), extras_limit_);
#pragma GCC unroll 4
  for (const PlainEvent& event : events) {
    const uint32_t distance = event.step;
    const uint32_t code = format::op::call + event.subject;
    const bool has_values = with_values && values != values_end && values->event == &event;
    if (distance >= format::long_step || (has_values && !fits(*values, extras_end - extra))) [[unlikely]]
      break;
    const bool is_entry = code <= UINT16_MAX;
    if (is_entry) {
      if (next == ceiling) [[unlikely]]
        break;
      *next++ = {high_half | (time += distance), code - format::op::call, Opening::called};
      *operation++ = static_cast<uint16_t>(code);
      if (has_values) *operation++ = format::op::attach;
    } else {
      if (static_cast<int32_t>(code) >= 0) [[unlikely]]
        break;
      if (next == floor) [[unlikely]]
        break;
      longest_call = std::max(longest_call, (time += distance) - static_cast<uint32_t>((--next)->start));
      if (has_values) *operation++ = format::op::attach;
      *operation++ = format::op::leave;
    }
    *step++ = static_cast<Step>(distance);
    if (!has_values) continue;
    *step++ = Step{0};
    extra = write_values(extra, is_entry ? format::argument_bytes : format::result_bytes, *values++);
  }
  const size_t written = step - (steps_.data() + count_);
  count_ += written;
  depth_ = next - stack_.data();
  time_ = high_half | time;
  longest_call_ = std::max<uint64_t>(longest_call_, longest_call);
  if (!with_values) return written;
  const size_t attached = values - all_values.data();
  attachments_ += attached;
  all_values = all_values.subspan(attached);
  end_extras(extra);
  return written - attached;
}

[[gnu::always_inline]] inline char* ChunkEncoder::write_values(char* out, uint32_t kind,
                                                               const ValueRun::Values& values) {
  const std::string_view bytes(values.bytes, values.size);
  out = write_varint(write_varint(out, kind), bytes.size());
  if (bytes.size() > ValueDifferences::most_bytes) bytes.copy(out, bytes.size());
  differences_.subtract(bytes, out);
  return out + bytes.size();
}

void ChunkEncoder::attach(uint32_t kind, uint64_t time, std::string_view bytes) {
  if (extras_size_ >= extras_limit_) [[unlikely]]
    write_chunk();
  put(format::op::attach, time);
  bytes = bytes.substr(0, format::max_attachment_size);
  char* const out =
      write_varint(write_varint(begin_extras(room_for_attachment(bytes.size())), kind), bytes.size());
  bytes.copy(out, bytes.size());
  // Unlike `write_values`, it works on the copy: these have no slack.
  if (kind == format::argument_bytes || kind == format::result_bytes)
    differences_.subtract({out, bytes.size()}, out);
  end_extras(out + bytes.size());
  ++attachments_;
}

char* ChunkEncoder::begin_extras(size_t most) {
  if (extras_size_ + most > extras_.size()) [[unlikely]]
    grow_extras(extras_size_ + most);
  return extras_.data() + extras_size_;
}

[[gnu::noinline]] void ChunkEncoder::grow_extras(size_t size) { extras_.resize(size + size / 4); }

void ChunkEncoder::put_extra_number(uint64_t number) {
  end_extras(write_varint(begin_extras(longest_varint), number));
}

void ChunkEncoder::flush() {
  const bool mostly_idle = count_ < operations_.size() / 8;
  write_chunk();
  if (mostly_idle) {
    operations_ = std::vector<uint16_t>();
    steps_ = std::vector<Step>();
    extras_ = std::vector<char>();
    closed_.shrink_to_fit();
    differences_ = {};
  }
}

[[gnu::noinline]] uint64_t ChunkEncoder::put_long_step(uint32_t index, uint64_t time) {
  if (time < time_) {
    steps_[index] = Step{0};
    return time_;
  }
  steps_[index] = Step{format::long_step};
  put_extra_number(time - time_);
  return time_ = time;
}

[[gnu::noinline]] uint64_t ChunkEncoder::put_long_entry(FunctionId function, uint64_t time, Opening opening) {
  time = put(format::op::open + static_cast<uint16_t>(opening), time);
  put_extra_number(function);
  if (!is_new_call(opening)) ++reopened_;
  return time;
}

[[gnu::noinline]] void ChunkEncoder::leave_at_boundary(uint64_t time, Ending ending) {
  if (depth_ == 0) return;
  time = put(format::op::leave + static_cast<uint16_t>(ending), time);
  const OpenCall& call = stack_[--depth_];
  if (depth_ < floor_) {
    floor_ = depth_;
    closed_.push_back({call, time, ending});
  } else {
    longest_call_ = std::max(longest_call_, time - call.start);
  }
}

[[gnu::noinline]] void ChunkEncoder::make_room(uint64_t time) {
  if (count_ == format::max_chunk_events) write_chunk();
  if (count_ == 0) start_ = time_ = std::max(time, time_);
  extras_limit_ = extras_per_chunk(writer_->numbering().threads);
  if (count_ == operations_.size()) {
    const size_t capacity = std::max(first_capacity, operations_.size() * 4);
    operations_.resize(capacity);
    steps_.resize(capacity);
  }
  limit_ = static_cast<uint32_t>(operations_.size());
}

[[gnu::noinline]] void ChunkEncoder::grow_stack() {
  stack_.resize(std::max<size_t>(16, stack_.size() * 2));
  stack_capacity_ = static_cast<uint32_t>(stack_.size());
}

[[gnu::noinline]] void ChunkEncoder::write_chunk() {
  if (count_ == 0) return;
  writer_->write_chunk({summary(), outline(), bytes_of(operations_, count_), bytes_of(steps_, count_),
                        bytes_of(extras_, extras_size_)});
  ++sequence_;
  count_ = limit_ = attachments_ = reopened_ = 0;
  longest_call_ = 0;
  floor_ = depth_;
  extras_size_ = 0;
  differences_.clear();
  closed_.clear();
}

format::ChunkSummary ChunkEncoder::summary() const {
  const auto closed = static_cast<uint32_t>(closed_.size());
  const uint32_t left_open = depth_ - floor_;
  const uint32_t whole_calls = (count_ - attachments_ - closed - left_open) / 2;
  return {.thread = thread_,
          .sequence = sequence_,
          .start = start_,
          .span = time_ - start_,
          .longest_call = longest_call_,
          .events = count_,
          .calls = whole_calls + left_open - reopened_,
          .attachments = attachments_,
          .depth = floor_ + closed};
}

/// The calls that cross the chunk's edges. Its size follows the chunk's events, not the stack's depth.
std::string ChunkEncoder::outline() const {
  std::string out;
  const size_t callers = std::min<size_t>(floor_, format::listed_callers);
  uint64_t time = 0;
  put_field(out, callers + closed_.size());
  for (const OpenCall& call : open_calls().subspan(floor_ - callers, callers)) put_open_call(out, call, time);
  for (size_t i = closed_.size(); i-- > 0;) put_open_call(out, closed_[i].call, time);

  time = start_;
  put_field(out, closed_.size());
  for (const ClosedCall& closed : closed_) {
    put_field(out, closed.ending);
    put_field(out, closed.end - time);
    time = closed.end;
  }
  put_field(out, depth_ - floor_);
  for (const OpenCall& call : open_calls().subspan(floor_)) put_open_call(out, call, time);
  return out;
}

} // namespace tracer::trace
