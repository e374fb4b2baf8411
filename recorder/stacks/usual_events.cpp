// The recorder's hot loop. Whatever it refuses goes to stack_tracker.cpp, where each edge learns what is
// usual.
#include "recorder/stacks/stack_tracker.h"

#include <bit>
#include <cstring>

namespace tracer::recorder {
namespace {

using trace::PlainEvent;

constexpr size_t events_per_run = 1024;
constexpr size_t spare_frames = 16;

constexpr uint64_t kind_and_lap_mask = (1U << TRACER_EDGE_SHIFT) - 1;
constexpr uint64_t bits_of(abi::EventKind kind) { return abi::Event::make(kind, 0, 0, 0).word; }
constexpr uint64_t enter_bits = bits_of(abi::EventKind::enter);
constexpr uint64_t leave_bits = bits_of(abi::EventKind::leave);
constexpr uint64_t sp_base_bits = bits_of(abi::EventKind::sp_base);
constexpr uint64_t with_values_bit = bits_of(abi::EventKind::enter_with_values);

/// Makes the attachments of a run from its data words. The event that tells the layout comes last, so room is
/// left for that before the bytes.
class RunValues { // NOLINT(*-member-init): the arrays are written before they are read.
public:
  /// Moves `word` past the data of one event. Returns false if the words end first.
  bool take_data(const uint64_t*& word, const uint64_t* end, uint32_t index) {
    end_ = start_;
    for (abi::EventKind kind = abi::EventKind::first_data; word != end;
         word++, kind = abi::EventKind::more_data) {
      const uint64_t data = __atomic_load_n(word, __ATOMIC_RELAXED);
      if (((data ^ abi::lap_of(index)) & kind_and_lap_mask) != bits_of(kind)) return true;
      const uint64_t bytes = abi::data_in(data, index);
      std::memcpy(end_, &bytes, sizeof bytes);
      end_ += abi::data_size(data);
    }
    return false;
  }

  void copy_to(LockEvent& event, uint64_t time, uint32_t edge, bool is_exit) const {
    event.time = time;
    event.edge = edge;
    event.is_exit = is_exit;
    std::memcpy(event.data.data(), start_, event.data.size());
  }

  /// Gives that data to an event.
  void attach(const PlainEvent* event, uint32_t layout) {
    if (layout == UsualLayout::unwanted) return;
    char* const first = start_ - (std::bit_width(layout | 1) + 6) / 7;
    char* digit = first;
    for (; layout >= 0x80; layout >>= 7) *digit++ = static_cast<char>(layout | 0x80);
    *digit = static_cast<char>(layout);
    *next_++ = {event, first, static_cast<size_t>(end_ - first)};
    start_ = end_ + longest_id;
  }

  std::span<const trace::ValueRun::Values> all() const { return {list_.data(), next_}; }

private:
  static constexpr size_t longest_id = 5;

  std::array<trace::ValueRun::Values, events_per_run> list_;
  std::array<char, (events_per_run + 1) * sizeof(uint64_t) + LockEvent::data_size> bytes_;
  trace::ValueRun::Values* next_ = list_.data();
  char* start_ = bytes_.data() + longest_id;
  char* end_ = start_;
};

} // namespace

thread_local std::vector<LockEvent> StackTracker::lock_events_(events_per_run);

size_t StackTracker::take_usual_events(std::span<const uint64_t> words, uint32_t first, RingWindow& window,
                                       uint64_t until) {
  return has_values_ ? take_run<true>(words, first, window, until)
                     : take_run<false>(words, first, window, until);
}

template <bool with_values>
size_t StackTracker::take_run(std::span<const uint64_t> words, uint32_t first, RingWindow& ring_window,
                              uint64_t until) {
  mark_frames_in_gap();
  RingWindow window = ring_window;
  const uint32_t lap = abi::lap_of(first);
  const auto first_event = std::ranges::find_if(
      words, [](uint64_t word) { return abi::Event{word}.kind() < abi::EventKind::first_data; });
  if (first_event == words.end()) return 0;
  const uint64_t origin = std::max(window.time_of({*first_event}), sink_.last_time());
  until = std::min(until, origin + UINT32_MAX);
  words = words.first(std::min(words.size(), events_per_run));

  const std::span<const Edge> edges = edges_;
  stack_.frames.resize(stack_.frames.size() + spare_frames);
  Frame* const highest = &stack_.frames.back();
  Frame* top = highest - spare_frames;
  std::array<PlainEvent, 2 * events_per_run + max_tail_depth> run; // NOLINT: written before it is read.
  PlainEvent* out = run.data();
  uint64_t previous_time = origin;

  RunValues values;
  LockEvent* next_lock_event = with_values ? lock_events_.data() : nullptr;

  const uint64_t* const end = words.data() + words.size();
  const uint64_t* taken = words.data();
  for (const uint64_t* word = taken; word != end; taken = ++word) {
    if (with_values && !values.take_data(word, end, first)) break;
    const abi::Event event{__atomic_load_n(word, __ATOMIC_RELAXED)};
    uint64_t bits = (event.word ^ lap) & kind_and_lap_mask;
    if (bits == sp_base_bits) [[unlikely]] {
      window.take_sp_base(event.word, first);
      continue;
    }
    const bool has_values = with_values && bits & with_values_bit;
    if (has_values) bits -= with_values_bit;
    if (window.time_of(event) >= until || event.edge() >= edges.size()) break;
    const uint64_t time = std::max(window.time_of(event), previous_time);
    const auto step = static_cast<uint32_t>(time - previous_time);
    const Edge& edge = edges[event.edge()];

    if (bits == enter_bits) {
      const uint64_t sp = window.sp_of(event) + edge.entry_offset;
      if (!edge.is_usual(top->function, top->sp - sp)) break;
      const uint32_t tail_depth = edge.flags & abi::tail_call ? top->tail_depth + 1 : 0;
      if (tail_depth > max_tail_depth) break;
      if (top == highest) break;
      if (has_values) {
        if (edge.argument_layout.id == UsualLayout::unknown) break;
        if (edge.flags & lock_entry) values.copy_to(*next_lock_event++, time, event.edge(), false);
        values.attach(out, edge.argument_layout.id);
      }
      *++top = {sp, event.edge(), edge.function, tail_depth};
      *out++ = {step, edge.function};
    } else {
      if (bits != leave_bits || top->function != edge.function) break;
      if (top->sp + edge.exit_offset != window.sp_of(event) || top->starts_segment) break;
      if (has_values && (edge.result_layout.id == UsualLayout::unknown || top->tail_depth)) break;
      if (top->tail_depth) [[unlikely]] {
        const bool has_room = top->tail_depth + out < run.data() + events_per_run + max_tail_depth;
        if (!has_room || (top - top->tail_depth)->starts_segment) break;
      }
      if (with_values && edge.flags & lock_exit) values.copy_to(*next_lock_event++, time, event.edge(), true);
      if (has_values) values.attach(out, edge.result_layout.id);
      if (top->tail_depth) [[unlikely]] {
        std::fill_n(out + 1, top->tail_depth, PlainEvent{0, PlainEvent::exit});
        *out = {step, PlainEvent::exit};
        out += top->tail_depth + 1;
        top -= top->tail_depth + 1;
      } else {
        *out++ = {step, PlainEvent::exit};
        top--;
      }
    }
    previous_time = time;
  }

  ring_window = window;
  if (with_values) lock_count_ = static_cast<size_t>(next_lock_event - lock_events_.data());
  stack_.frames.resize(top + 1 - stack_.frames.data());
  const trace::PlainRun calls{origin, {run.data(), out}, previous_time};
  if (with_values && !values.all().empty())
    sink_.append(trace::ValueRun{calls, values.all()});
  else if (!calls.events.empty())
    sink_.append(calls);
  return taken - words.data();
}

} // namespace tracer::recorder
