// A program can write anything over the memory that it shares with the recorder. The recorder must still end,
// and leave a trace that can be read.
//
// The input's first byte has options. The rest are steps, each a letter and its operands, which start from a
// healthy process with two threads: see `take_step`.
#include "recorder/drain/collector.h"
#include "tests/fuzz/exercise_trace.h"
#include "tests/unit/fake_runtime.h"

namespace {

using namespace tracer;
using abi::MessageKind;

enum Option : uint8_t { no_clock = 1, flight_ring = 2, cull = 4, filter = 8, values = 16, size_limit = 32 };

constexpr uint32_t pid = 100;
constexpr uint64_t stack_top = 0x800000;

class Input {
public:
  explicit Input(std::string_view bytes) : bytes_(bytes) {}

  bool at_end() const { return bytes_.empty(); }

  std::string_view take_bytes(size_t most) {
    const std::string_view taken = bytes_.substr(0, most);
    bytes_.remove_prefix(taken.size());
    return taken;
  }

  /// Zeros follow the end.
  template <typename Value = uint8_t>
  Value take() {
    Value value{};
    take_bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

private:
  std::string_view bytes_;
};

recorder::PlanOptions plan_options(uint8_t options) {
  recorder::PlanOptions plan;
  plan.values.all = options & values;
  plan.culls = options & cull;
  return plan;
}

select::FilterOptions filter_options(uint8_t options) {
  select::FilterOptions filters;
  if (options & filter) filters.min_duration = 2;
  return filters;
}

recorder::ControlOptions control_options(uint8_t options) {
  recorder::ControlOptions control;
  if (options & flight_ring)
    control.ring_size = recorder::FlightRecorder::smallest_ring;
  else if (options & size_limit)
    control.max_size = 2000;
  return control;
}

class DamagedRecording : test::FakeRecording {
public:
  explicit DamagedRecording(uint8_t options)
      : FakeRecording(plan_options(options), filter_options(options)),
        clock_(host, options & no_clock ? abi::Clock::none : abi::Clock::monotonic),
        controller_(control_options(options), {}, host, clock_.kind(), planner, selection, writer,
                    omissions) {
    memory_.session().owners[0] = pid | abi::owner_is_process;
    test::send(channel(), {.kind = MessageKind::started, .started = {0, 0x5000, 1, 0, 0, 0}});
    for (const uint32_t slot : {1, 2}) {
      test::send(channel(),
                 {.kind = MessageKind::thread, .thread = {slot * stack_top, slot, pid + slot, pid, 1}});
      rings_.emplace_back(memory_.slot(slot).ring).rebase(host.time, slot * stack_top - 0x10000);
    }
    // One edge with no flag, and one with each.
    for (uint32_t flags = 1; flags <= 2 * abi::cyg_leave_by_jump; flags *= 2)
      test::send(channel(),
                 {.kind = MessageKind::edge, .edge = {0x100 + flags % 3, 0x200, 0, flags / 2, 0, 0, 0}});
  }

  void take_step(Input& in) {
    test::RingWriter& ring = rings_[thread_];
    switch (in.take<char>()) {
    case 'e': { // An event: its kind, edge and sp.
      const auto kind = static_cast<abi::EventKind>(in.take() % 16);
      const uint32_t edge = in.take() % 16;
      return ring.put(kind, edge, in.take() << 8, ticks_++);
    }
    case 'w': return ring.put(in.take<uint64_t>());
    case 'r': return ring.rebase(host.time, uint64_t{in.take()} << 16);
    case 'd': return ring.put_data(in.take_bytes(in.take()));
    case 't': thread_ = 1 - thread_; return;
    case 'm': return test::send(channel(), in.take<abi::Message>());
    case 'p': { // Another process claims a slot, and sends its first message.
      const uint32_t slot = in.take() % memory_.slot_count();
      memory_.session().owners[slot] = in.take() | abi::owner_is_process;
      return test::send(memory_.slot(slot).channel, in.take<abi::Message>());
    }
    case 's': return scribble(&memory_.session(), offsetof(abi::Session, slab_ids), in);
    case 'h': return scribble(&memory_.slot(in.take() % 4), 512, in);
    case 'x': host.exited_thread = in.take(); return;
    case 'u': host.has_program = !host.has_program; return;
    case '.': return work();
    default: return;
    }
  }

  std::string finish() {
    work();
    collector_.finish();
    writer.finish({});
    return bytes;
  }

private:
  abi::Channel& channel() { return memory_.slot(0).channel; }

  static void scribble(void* header, size_t size, Input& in) {
    const size_t offset = in.take<uint16_t>() % size;
    static_cast<uint8_t*>(header)[offset] = in.take();
  }

  void work() {
    host.time += 200'000'000;
    collector_.work();
  }

  recorder::SharedMemory& memory_ = host.memory();
  recorder::LocalTarget target_{memory_};
  recorder::Clock clock_;
  recorder::Controller controller_;
  recorder::Collector collector_{host,      target_, clock_,    planner,  controller_,
                                 selection, writer,  omissions, host.time};
  std::vector<test::RingWriter> rings_;
  size_t thread_ = 0;
  uint64_t ticks_ = 0;
};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Input in(as_text({data, size}));
  DamagedRecording recording(in.take());
  while (!in.at_end()) recording.take_step(in);
  const std::string file = recording.finish();
  analysis::TraceView view(trace::open_source_in_memory(file, "the recording"), {});
  for (const trace::ThreadId thread : view.threads()) fuzz::check_events(*view.read(thread), view.catalog());
  return 0;
}
