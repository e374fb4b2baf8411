// The recorder's hot loop. Whatever it refuses goes to stack_tracker.cpp, where each edge learns what is
// usual.
#include "recorder/stacks/stack_tracker.h"

#include <cstring>

namespace tracer::recorder {
namespace {

using trace::PlainEvent;

constexpr size_t events_per_run = 1024;

constexpr uint32_t kind_and_lap_mask = (1U << TRACER_EDGE_SHIFT) - 1;
constexpr uint32_t bits_of(abi::EventKind kind) {
  return static_cast<uint32_t>(abi::Event::make(kind, 0, 0, 0).word);
}
constexpr uint32_t leave_bits = bits_of(abi::EventKind::leave);
constexpr uint32_t sp_base_bits = bits_of(abi::EventKind::sp_base);
constexpr uint32_t with_values_bit = bits_of(abi::EventKind::enter_with_values);
static_assert(bits_of(abi::EventKind::enter) == 0);

constexpr bool has_wide_registers = sizeof(uintptr_t) == sizeof(uint64_t);
constexpr bool fits_word(uint64_t address) { return static_cast<uintptr_t>(address) == address; }

/// An `abi::Event`, taken apart from its two halves, so that a 32-bit machine needn't keep it in a register
/// pair.
struct Fields {
  Fields(uint64_t word, uint32_t lap) {
    const auto low = static_cast<uint32_t>(word);
    const auto high = static_cast<uint32_t>(word >> 32);
    bits = low ^ lap;
    edge = abi::Event{low}.edge();
    sp_steps =
        static_cast<uint16_t>(has_wide_registers ? word >> TRACER_SP_SHIFT
                                                 : low >> TRACER_SP_SHIFT | high << (32 - TRACER_SP_SHIFT));
    ticks = high >> (TRACER_TIME_SHIFT - 32);
  }

  /// As from `bits_of`, if it is of this lap.
  uint32_t kind(uint32_t ignored_bits = 0) const { return bits & kind_and_lap_mask & ~ignored_bits; }

  uint32_t bits; ///< The lowest is set if it is of another lap.
  uint32_t edge;
  uint32_t sp_steps;
  uint32_t ticks;
};
static_assert(TRACER_SP_MASK == 4 * UINT16_MAX && TRACER_SP_SHIFT < 32 && TRACER_TIME_SHIFT >= 32);

/// An event with fewer ticks than this comes before `until`, and within 32 bits of the window's time.
uint32_t ticks_before(uint64_t until, const RingWindow& window) {
  if (until <= window.time) return 0;
  const uint64_t span = std::min<uint64_t>(until - window.time, UINT32_MAX) << RingWindow::fraction_bits;
  if (abi::time_window * window.tick_length < span) return abi::time_window;
  return static_cast<uint32_t>((span + window.tick_length - 1) / window.tick_length);
}

bool any_wants_result(std::span<const Frame> calls, std::span<const Edge> edges) {
  return std::ranges::any_of(calls, [&](const Frame& call) { return edges[call.edge].result_program != 0; });
}

/// Moves `word` past the data of one event, and returns the end of the copy. It stops early if that is past
/// `last_start`, and may write a word beyond what it returns.
[[gnu::always_inline]] inline char* copy_data(const uint64_t*& word, const uint64_t* end, uint32_t index,
                                              char* out, const char* last_start) {
  const uint64_t marks = abi::lap_marks(index);
  for (abi::EventKind kind = abi::EventKind::first_data; word != end && (!last_start || out <= last_start);
       word++, kind = abi::EventKind::more_data) {
    const uint64_t data = __atomic_load_n(word, __ATOMIC_RELAXED) ^ marks;
    if ((data & kind_and_lap_mask) != bits_of(kind)) break;
    const uint64_t bytes = abi::data_in(data, 0);
    std::memcpy(out, &bytes, sizeof bytes);
    out += abi::data_size(data);
  }
  return out;
}

/// Makes the attachments of a run from its data words. The event that tells the layout comes last, so room is
/// left for that before the bytes.
class RunValues {
public:
  /// Apart from the rest, which can then be kept in registers.
  struct Memory {
    std::array<trace::ValueRun::Values, events_per_run> list;
    std::array<char, (events_per_run + 1) * sizeof(uint64_t) + LockEvent::data_size + trace::ValueRun::slack>
        bytes;
    std::array<trace::ValueRun::Site, events_per_run> sites;
  };

  explicit RunValues(Memory& memory) : memory_(memory) {}

  void take_data(const uint64_t*& word, const uint64_t* end, uint32_t index) {
    end_ = copy_data(word, end, index, start_, nullptr);
  }

  void copy_to(LockEvent& event) const { std::memcpy(event.data.data(), start_, event.data.size()); }

  /// Gives that data to an event.
  [[gnu::always_inline]] void attach(const PlainEvent* event, uint32_t layout) {
    char* first = start_ - 1;
    if (layout >= 0x80) {
      if (layout == UsualLayout::unwanted) return;
      for (uint32_t rest = layout >> 7; rest != 0; rest >>= 7) first--;
      for (char* digit = first; layout >= 0x80; layout >>= 7) *digit++ = static_cast<char>(layout | 0x80);
    }
    start_[-1] = static_cast<char>(layout);
    *next_++ = {event, first, static_cast<size_t>(end_ - first)};
    start_ = end_ + longest_id;
  }

  std::span<const trace::ValueRun::Values> all() const { return {memory_.list.data(), next_}; }

  void add_site(const PlainEvent* entry, uint32_t id) { memory_.sites[site_count_++] = {entry, id}; }
  std::span<const trace::ValueRun::Site> sites() const { return {memory_.sites.data(), site_count_}; }

private:
  static constexpr size_t longest_id = 5;

  Memory& memory_;
  size_t site_count_ = 0;
  trace::ValueRun::Values* next_ = memory_.list.data();
  char* start_ = memory_.bytes.data() + longest_id;
  char* end_ = start_;
};

} // namespace

thread_local std::vector<LockEvent> StackTracker::lock_events_(events_per_run);

size_t StackTracker::take_usual_events(std::span<const uint64_t> words, uint32_t first, RingWindow& window,
                                       uint64_t until) {
  const abi::Event next{words.empty() ? 0 : words.front()};
  const bool may_be_usual = next.is_call() || next.kind() == abi::EventKind::sp_base ||
                            (next.kind() == abi::EventKind::first_data && data_ != Data::none);
  if (!may_be_usual) return 0; // Spares it setting up a run.
  switch (data_) {
  case Data::none: return take_run<Data::none>(words, first, window, until);
  case Data::of_locks: return take_run<Data::of_locks>(words, first, window, until);
  case Data::any: break;
  }
  return take_run<Data::any>(words, first, window, until);
}

/// It is one function, so that its state stays in registers.
template <StackTracker::Data data> // NOLINTNEXTLINE(readability-function-size)
size_t StackTracker::take_run(std::span<const uint64_t> words, uint32_t first, RingWindow& window,
                              uint64_t until) {
  constexpr bool with_data = data != Data::none;
  constexpr bool with_values = data == Data::any;
  mark_frames_in_gap();
  const uint32_t lap = abi::lap_of(first);
  const auto first_event = std::ranges::find_if(
      words, [](uint64_t word) { return abi::Event{word}.kind() < abi::EventKind::first_data; });
  if (first_event == words.end()) return 0;
  const uint64_t origin = std::max(window.time_of({*first_event}), sink_.last_time());
  // The loop counts time in 32 bits, and sps in the machine's own word. That halves its work on ARMv7.
  if (origin - window.time > UINT32_MAX || !fits_word(window.sp)) return 0;
  const uint32_t tick_limit = ticks_before(until, window);
  const uint64_t tick_length = window.tick_length;
  const auto tick_whole = static_cast<uint32_t>(tick_length >> RingWindow::fraction_bits);
  const auto tick_fraction = static_cast<uint32_t>(tick_length << (32 - RingWindow::fraction_bits));
  auto sp_base = static_cast<uintptr_t>(window.sp);
  words = words.first(std::min(words.size(), events_per_run));

  const std::span<const Edge> edges = edges_;
  stack_.unmark_outermost();
  stack_.frames.resize(stack_.frames.size() + spare_frames_);
  Frame* const highest = &stack_.frames.back();
  Frame* top = highest - spare_frames_;
  std::array<PlainEvent, 2 * events_per_run + max_tail_depth> run; // NOLINT: written before it is read.
  PlainEvent* out = run.data();
  auto previous_time = static_cast<uint32_t>(origin - window.time);

  RunValues::Memory value_memory; // NOLINT: likewise.
  RunValues values(value_memory);
  LockEvent* next_lock_event = with_data ? lock_events_.data() : nullptr;
  const auto add_lock_event = [&](uint32_t edge, uint32_t time, bool is_exit) {
    if (with_values) values.copy_to(*next_lock_event);
    next_lock_event->time = window.time + time;
    next_lock_event->edge = edge;
    next_lock_event++->is_exit = is_exit;
  };
  const auto is_usual = [](UsualLayout layout) {
    return with_values ? layout.id != UsualLayout::unknown : layout.id == UsualLayout::unwanted;
  };

  // It is inlined twice, so that an event without values pays nothing for those that have some.
  const auto take = [&](Fields event, bool has_values) __attribute__((always_inline)) {
    const auto [bits, edge_number, sp_steps, ticks] = event;
    if (ticks >= tick_limit) [[unlikely]]
      return false;
    const auto time = static_cast<uint32_t>(
        has_wide_registers ? ticks * tick_length >> RingWindow::fraction_bits
                           : ticks * tick_whole + (uint64_t{ticks} * tick_fraction >> 32));
    const uint32_t step = time > previous_time ? time - previous_time : 0;
    const uintptr_t event_sp = sp_base + 4 * uintptr_t{sp_steps};
    const auto top_sp = static_cast<uintptr_t>(top->sp);

    if (!(bits & leave_bits)) {
      if (edge_number >= edges.size()) [[unlikely]]
        return false;
      const Edge& edge = edges[edge_number];
      if (top == highest) [[unlikely]]
        return false;
      const uintptr_t sp = event_sp + edge.entry_offset;
      if (!edge.is_usual(top->function, top_sp - sp)) [[unlikely]]
        if (!learn_plain_call(top, edge_number, sp)) return false;
      uint32_t tail_depth = 0;
      if (edge.flags & abi::tail_call) [[unlikely]] {
        tail_depth = top->tail_depth + 1;
        if (tail_depth > max_tail_depth) [[unlikely]]
          return false;
      }
      if (has_values) {
        if (!is_usual(edge.argument_layout)) [[unlikely]]
          return false;
        if (edge.flags & lock_entry) add_lock_event(edge_number, previous_time + step, false);
        if (with_values) values.attach(out, edge.argument_layout.id);
      }
      if (with_values && edge.call_site != Edge::never) values.add_site(out, edge.call_site);
      const trace::FunctionId function = edge.function;
      *++top = {sp, edge_number, function, tail_depth};
      *out++ = {step, function};
    } else {
      // Nearly every call leaves by the edge that it came by. The sentinel starts a segment.
      if (edge_number != top->edge) [[unlikely]]
        if (edge_number >= edges.size() || top->function != edges[edge_number].function) [[unlikely]]
          return false;
      const Edge& edge = edges[edge_number];
      if (top_sp + edge.exit_offset != event_sp) [[unlikely]]
        return false;
      if (has_values && !is_usual(edge.result_layout)) [[unlikely]]
        return false;
      const bool is_plain = !(top->tail_depth | uint32_t{top->starts_segment});
      if (!is_plain) [[unlikely]] {
        const bool has_room = top->tail_depth + out < run.data() + events_per_run + max_tail_depth;
        if (!has_room || top->starts_segment || (top - top->tail_depth)->starts_segment ||
            (has_values && any_wants_result({top - top->tail_depth, top}, edges))) [[unlikely]]
          return false;
      }
      if (with_data && edge.flags & lock_exit) add_lock_event(edge_number, previous_time + step, true);
      if (with_values && has_values) values.attach(out, edge.result_layout.id);
      if (!is_plain) [[unlikely]] {
        std::fill_n(out + 1, top->tail_depth, PlainEvent{0, PlainEvent::exit});
        *out = {step, PlainEvent::exit};
        out += top->tail_depth + 1;
        top -= top->tail_depth + 1;
      } else {
        *out++ = {step, PlainEvent::exit};
        top--;
      }
    }
    previous_time += step;
    return true;
  };

  const uint64_t* const end = words.data() + words.size();
  const uint64_t* taken = words.data();
  const auto event_at = [lap](const uint64_t* word) {
    return Fields(__atomic_load_n(word, __ATOMIC_RELAXED), lap);
  };
  for (; taken != end; taken++) {
    if (const Fields event = event_at(taken); event.kind(leave_bits) == 0) [[likely]] {
      if (take(event, false)) [[likely]]
        continue;
      break;
    }
    if (event_at(taken).kind() == sp_base_bits) {
      window.take_sp_base(__atomic_load_n(taken, __ATOMIC_RELAXED), first);
      if (!fits_word(window.sp)) break;
      sp_base = static_cast<uintptr_t>(window.sp);
      continue;
    }
    const uint64_t* word = taken;
    if (with_values) values.take_data(word, end, first);
    if (data == Data::of_locks) {
      char* const bytes = next_lock_event->data.data();
      copy_data(word, end, first, bytes, bytes + LockEvent::data_size - sizeof *word);
    }
    if (!with_data || word == end) break;
    if (const Fields event = event_at(word); event.kind(leave_bits) != with_values_bit || !take(event, true))
      break;
    taken = word;
  }

  if (with_data) lock_count_ = static_cast<size_t>(next_lock_event - lock_events_.data());
  stack_.frames.resize(top + 1 - stack_.frames.data());
  stack_.mark_outermost();
  spare_frames_ = top == highest ? std::min(4 * spare_frames_, events_per_run)
                                 : std::max(spare_frames_ / 2, fewest_spare_frames);
  const trace::PlainRun calls{origin, {run.data(), out}, window.time + previous_time};
  if (with_values && !(values.all().empty() && values.sites().empty()))
    sink_.append(trace::ValueRun{calls, values.all(), values.sites()});
  else if (!calls.events.empty())
    sink_.append(calls);
  return taken - words.data();
}

} // namespace tracer::recorder
