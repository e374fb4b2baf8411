// Perfetto's own format: a `Trace` message, which is a sequence of packets that hold track events.

#include "utils/terminal.h"
#include "views/common/call_states.h"
#include "views/common/labels.h"
#include "views/common/wait_text.h"
#include "views/exports/exports.h"
#include "views/exports/timeline.h"

#include <protozero/pbf_writer.hpp>

#include <map>

namespace tracer::views {
namespace {

using analysis::Call;
using Message = protozero::pbf_writer;

// The fields that we use of the messages in perfetto_trace.proto.
constexpr uint32_t trace_packet = 1;
namespace packet {
constexpr uint32_t timestamp = 8, sequence_id = 10, track_event = 11, interned_data = 12, sequence_flags = 13,
                   track_descriptor = 60;
constexpr uint32_t state_cleared = 1; ///< A flag.
} // namespace packet
namespace track {
constexpr uint32_t uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5, counter = 8;
constexpr uint32_t pid = 1, tid = 2, thread_name = 5, process_name = 6; ///< Of a process or thread.
} // namespace track
namespace event {
constexpr uint32_t annotation = 4, type = 9, name_id = 10, track_uuid = 11, name = 23, counter_value = 44,
                   flow_id = 47, terminating_flow_id = 48;
enum Type : uint8_t { begin = 1, end = 2, instant = 3, counter = 4 };
} // namespace event
namespace annotation {
constexpr uint32_t uint_value = 3, string_value = 6, name = 10;
} // namespace annotation
namespace interned {
constexpr uint32_t event_name = 2;
constexpr uint32_t id = 1, name = 2; ///< Of that.
} // namespace interned

class PerfettoWriter {
public:
  PerfettoWriter(const analysis::TraceView& view, Output& out)
      : view_(view), out_(out), is_interned_(view.functions().size()) {
    write_packet([](Message& message) { message.add_uint32(packet::sequence_flags, packet::state_cleared); });
  }

  void start_thread(trace::ThreadId id) {
    const trace::Thread& thread = view_.catalog().threads[id];
    process_track_ = uint64_t{1} << 33 | thread.pid;
    write_track(process_track_, [&](Message& descriptor) {
      Message process(descriptor, track::process);
      process.add_uint32(track::pid, thread.pid);
      if (view_.catalog().is_async)
        process.add_string(track::process_name, printable(program_name(view_.catalog())));
      else if (thread.tid == thread.pid)
        process.add_string(track::process_name, printable(thread.name));
    });
    thread_track_ = track_of(id);
    has_track_[id] = true;
    write_track(thread_track_, [&](Message& descriptor) {
      if (view_.catalog().is_async) {
        descriptor.add_string(track::name, fmt::format("{} {}", printable(thread.name), thread.tid));
        descriptor.add_uint64(track::parent_uuid, process_track_);
        return;
      }
      Message description(descriptor, track::thread);
      description.add_uint32(track::pid, thread.pid);
      description.add_uint32(track::tid, thread.tid);
      description.add_string(track::thread_name, printable(thread.name));
    });
  }

  void begin(const Call& call, std::string_view arguments) { write_start(call, event::begin, arguments); }

  void instant(const Call& call, std::string_view arguments) {
    const auto sample = as_counter_sample(view_.functions().info(call.function), arguments);
    if (!sample) return write_start(call, event::instant, arguments);
    write_event(counter_track(sample->name), call.start, event::counter,
                [&](Message& message) { message.add_double(event::counter_value, sample->value); });
  }

  void end(const Call& call, std::string_view result) {
    write_event(thread_track_, call.end, event::end, [&](Message& message) {
      annotate(message, "result", result);
      if (call.ending != trace::Ending::returned) annotate(message, "ending", keyword(call.ending));
      if (polls_ == 0) return;
      annotate(message, "busy_ns", busy_time_);
      annotate(message, "polls", std::exchange(polls_, 0));
      annotate(message, "remark", remark_);
    });
  }

  void future(const trace::FutureSummary& summary) {
    polls_ = summary.polls;
    busy_time_ = summary.busy_time;
    remark_ = summary.remark;
  }

  /// An instant at the end of the wait, and a flow to it from one at the release or the wake.
  void link(const analysis::Wait& wait) {
    const auto write_instant = [&](trace::ThreadId thread, uint64_t time, std::string_view name,
                                   uint32_t flow) {
      if (!has_track_[thread]) start_thread(thread);
      write_event(track_of(thread), time, event::instant, [&](Message& message) {
        message.add_string(event::name, printable(name));
        if (flow) message.add_fixed64(flow, flows_);
      });
    };
    const bool has_flow = wait.other != trace::Wait::nobody && !is_unfinished(wait.outcome);
    flows_++;
    if (has_flow) {
      const char* verb = !is_lock(wait.kind)                         ? "signalled "
                         : wait.outcome == trace::WaitOutcome::ended ? "released "
                                                                     : "held ";
      write_instant(wait.other, std::min(wait.other_end, last_moment_of(wait)), verb + object_name(wait),
                    event::flow_id);
    }
    write_instant(wait.thread, last_moment_of(wait), describe_waits(view_, {&wait, 1}),
                  has_flow ? event::terminating_flow_id : 0);
  }

private:
  uint64_t track_of(trace::ThreadId thread) const {
    return uint64_t{view_.catalog().threads[thread].tid} + 1;
  }

  void write_start(const Call& call, event::Type type, std::string_view arguments) {
    const uint64_t name_id = intern(call.function);
    write_event(thread_track_, call.start, type, [&](Message& message) {
      message.add_uint64(event::name_id, name_id);
      annotate(message, "arguments", arguments);
      if (call.opening != trace::Opening::called) annotate(message, "opening", keyword(call.opening));
    });
  }

  uint64_t intern(trace::FunctionId function) {
    const uint64_t name_id = uint64_t{function} + 1;
    if (is_interned_[function]) return name_id;
    is_interned_[function] = true;
    write_packet([&](Message& message) {
      Message data(message, packet::interned_data);
      Message name(data, interned::event_name);
      name.add_uint64(interned::id, name_id);
      name.add_string(interned::name, printable(function_label(view_, function)));
    });
    return name_id;
  }

  uint64_t counter_track(std::string_view name) {
    const uint64_t next_uuid = uint64_t{1} << 34 | counter_tracks_.size();
    const auto [entry, is_new] = counter_tracks_.try_emplace({process_track_, name}, next_uuid);
    if (!is_new) return entry->second;
    write_track(next_uuid, [&](Message& descriptor) {
      descriptor.add_string(track::name, printable(name));
      descriptor.add_uint64(track::parent_uuid, process_track_);
      descriptor.add_message(track::counter, std::string());
    });
    return next_uuid;
  }

  static void annotate(Message& message, const char* name, std::string_view value) {
    if (value.empty()) return;
    Message note(message, event::annotation);
    note.add_string(annotation::name, name);
    note.add_string(annotation::string_value, printable(value));
  }

  static void annotate(Message& message, const char* name, uint64_t value) {
    Message note(message, event::annotation);
    note.add_string(annotation::name, name);
    note.add_uint64(annotation::uint_value, value);
  }

  void write_event(uint64_t track_uuid, uint64_t time, event::Type type, const auto& fill) {
    write_packet([&](Message& message) {
      message.add_uint64(packet::timestamp, time);
      Message body(message, packet::track_event);
      body.add_enum(event::type, type);
      body.add_uint64(event::track_uuid, track_uuid);
      fill(body);
    });
  }

  void write_track(uint64_t uuid, const auto& fill) {
    write_packet([&](Message& message) {
      Message descriptor(message, packet::track_descriptor);
      descriptor.add_uint64(track::uuid, uuid);
      fill(descriptor);
    });
  }

  void write_packet(const auto& fill) {
    bytes_.clear();
    {
      Message trace(bytes_);
      Message message(trace, trace_packet);
      message.add_uint32(packet::sequence_id, 1);
      fill(message);
    }
    out_.write(bytes_);
  }

  const analysis::TraceView& view_;
  Output& out_;
  std::vector<bool> is_interned_; ///< By function.
  std::vector<bool> has_track_ = std::vector<bool>(view_.catalog().threads.size());
  uint64_t flows_ = 0;
  uint64_t process_track_ = 0;
  uint64_t thread_track_ = 0;
  std::map<std::pair<uint64_t, std::string_view>, uint64_t> counter_tracks_; ///< By process track and name.
  std::string bytes_;
  // Of the future that ends next.
  uint64_t polls_ = 0;
  uint64_t busy_time_ = 0;
  std::string remark_;
};

} // namespace

void write_perfetto(analysis::TraceView& view, Output& out) {
  PerfettoWriter writer(view, out);
  walk_timeline(view, writer);
  analysis::for_each_wait(view, [&](const analysis::Wait& wait) { writer.link(wait); });
}

} // namespace tracer::views
