// The recorder's hot loop. Whatever it refuses goes to stack_tracker.cpp, where each edge learns what is
// usual.
#include "recorder/stacks/stack_tracker.h"

namespace tracer::recorder {
namespace {

using trace::PlainEvent;

constexpr size_t events_per_run = 1024;
constexpr size_t spare_frames = 16;

constexpr uint64_t kind_and_lap_mask = (1U << TRACER_EDGE_SHIFT) - 1;
constexpr uint64_t enter_bits = abi::Event::make(abi::EventKind::enter, 0, 0, 0).word;
constexpr uint64_t leave_bits = abi::Event::make(abi::EventKind::leave, 0, 0, 0).word;
constexpr uint64_t sp_base_bits = abi::Event::make(abi::EventKind::sp_base, 0, 0, 0).word;

} // namespace

size_t StackTracker::take_usual_events(std::span<const uint64_t> words, uint32_t first,
                                       RingWindow& ring_window, uint64_t until) {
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

  const uint64_t* word = words.data();
  for (; word != words.data() + words.size(); word++) {
    const abi::Event event{__atomic_load_n(word, __ATOMIC_RELAXED)};
    const uint64_t bits = (event.word ^ lap) & kind_and_lap_mask;
    if (bits == sp_base_bits) [[unlikely]] {
      window.take_sp_base(event.word, first);
      continue;
    }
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
      *++top = {sp, event.edge(), edge.function, tail_depth};
      *out++ = {step, edge.function};
    } else {
      if (bits != leave_bits || top->function != edge.function) break;
      if (top->sp + edge.exit_offset != window.sp_of(event) || top->starts_segment) break;
      if (top->tail_depth) [[unlikely]] {
        const bool has_room = top->tail_depth + out < run.data() + events_per_run + max_tail_depth;
        if (!has_room || (top - top->tail_depth)->starts_segment) break;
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
  stack_.frames.resize(top + 1 - stack_.frames.data());
  if (out != run.data()) sink_.append({origin, {run.data(), out}, previous_time});
  return word - words.data();
}

} // namespace tracer::recorder
