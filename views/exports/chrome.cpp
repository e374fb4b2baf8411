// The Trace Event Format, in JSON.

#include "trace/version.h"
#include "utils/text.h"
#include "views/common/call_states.h"
#include "views/common/labels.h"
#include "views/common/quoting.h"
#include "views/common/wait_text.h"
#include "views/exports/exports.h"
#include "views/exports/numbers.h"
#include "views/exports/timeline.h"

#include <utility>

namespace tracer::views {
namespace {

using analysis::Call;

class ChromeWriter {
public:
  ChromeWriter(const analysis::TraceView& view, Output& out)
      : view_(view), out_(out),
        names_(view, [&view](auto function) { return json_string(function_label(view, function)); }) {}

  void start_thread(trace::ThreadId id) {
    const trace::Thread& thread = view_.catalog().threads[id];
    const auto middle = [&](std::string_view phase) {
      return fmt::format(R"(,"ph":{},"pid":{},"tid":{},"name":)", phase, thread.pid, thread.tid);
    };
    begin_ = middle(R"("B")");
    end_ = middle(R"("E")");
    instant_ = middle(R"("i","s":"t")");
    counter_ = middle(R"("C")");
    const auto write_name = [&](std::string_view kind) {
      out_.print(R"({}{{"ts":0{}"{}_name","args":{{"name":{}}}}})", std::exchange(separator_, ",\n"),
                 middle(R"("M")"), kind, json_string(fmt::format("[{}] {}", thread.tid, thread.name)));
    };
    if (thread.tid == thread.pid) write_name("process");
    write_name("thread");
  }

  void begin(const Call& call, std::string_view arguments) { write_start(call, begin_, arguments); }

  void instant(const Call& call, std::string_view arguments) {
    const auto sample = as_counter_sample(view_.functions().info(call.function), arguments);
    if (!sample) return write_start(call, instant_, arguments);
    open_event(call.start, counter_, json_string(sample->name));
    out_.print(R"(,"args":{{"value":{}}}}})", sample->value);
  }

  void end(const Call& call, std::string_view result) {
    open_event(call.end, end_, names_[call.function]);
    if (!result.empty()) add_argument("retval", result);
    if (call.ending != trace::Ending::returned) add_argument("ending", keyword(call.ending));
    close_event();
  }

  /// A flow from the release or the wake to the end of the wait. Each end binds to the slice around it.
  void link(const analysis::Wait& wait) {
    if (wait.other == trace::Wait::nobody || is_unfinished(wait.outcome)) return;
    const std::string name = json_string(describe_waits(view_, {&wait, 1}));
    const auto write_end = [&](std::string_view phase, trace::ThreadId id, uint64_t time) {
      const trace::Thread& thread = view_.catalog().threads[id];
      open_event(time,
                 fmt::format(R"(,"ph":{},"cat":"wait","id":{},"pid":{},"tid":{},"name":)", phase, flows_,
                             thread.pid, thread.tid),
                 name);
      close_event();
    };
    flows_++;
    write_end(R"("s")", wait.other, std::min(wait.other_end, last_moment_of(wait)));
    write_end(R"("f","bp":"e")", wait.thread, last_moment_of(wait));
  }

private:
  void write_start(const Call& call, std::string_view middle, std::string_view arguments) {
    open_event(call.start, middle, names_[call.function]);
    if (!arguments.empty()) add_argument("arguments", fmt::format("({})", arguments));
    if (call.opening != trace::Opening::called) add_argument("opening", keyword(call.opening));
    close_event();
  }

  void open_event(uint64_t time, std::string_view middle, std::string_view name) {
    out_.write(",\n{\"ts\":");
    microseconds_.write(out_, time);
    out_.write(middle);
    out_.write(name);
  }

  void add_argument(std::string_view key, std::string_view value) {
    out_.print(R"(,{}"{}":{})", std::exchange(has_arguments_, true) ? "" : R"("args":{)", key,
               json_string(value));
  }

  void close_event() {
    if (std::exchange(has_arguments_, false)) out_.put('}');
    out_.put('}');
  }

  const analysis::TraceView& view_;
  Output& out_;
  FunctionTexts names_;
  TimeWriter microseconds_{3};
  std::string_view separator_ = "\n";
  bool has_arguments_ = false;
  uint64_t flows_ = 0;
  // What goes between the time and the name, for this thread.
  std::string begin_;
  std::string end_;
  std::string instant_;
  std::string counter_;
};

} // namespace

void write_chrome(analysis::TraceView& view, Output& out) {
  out.write(R"({"traceEvents":[)");
  ChromeWriter writer(view, out);
  walk_timeline(view, writer);
  analysis::for_each_wait(view, [&](const analysis::Wait& wait) { writer.link(wait); });
  out.print("\n], \"displayTimeUnit\": \"ns\", \"metadata\": {{\n"
            "\"version\":\"tracer {}\",\n\"command_line\":{}\n}} }}\n",
            version, json_string(view.command_line()));
}

} // namespace tracer::views
