// speedscope's file format, with one evented profile for each thread.

#include "analysis/trace_view.h"
#include "trace/version.h"
#include "views/common/labels.h"
#include "views/common/quoting.h"
#include "views/exports/exports.h"
#include "views/exports/numbers.h"
#include "views/exports/timeline.h"

#include <utility>

namespace tracer::views {
namespace {

using analysis::Call;

class SpeedscopeWriter {
public:
  SpeedscopeWriter(const analysis::TraceView& view, Output& out)
      : view_(view), out_(out), canonical_ids_(canonical_ids(view)),
        frame_numbers_(view, [this](auto function) { return add_frame(function); }) {}

  void start_thread(trace::ThreadId thread) {
    close_profile();
    thread_ = thread;
  }

  void begin(const Call& call, std::string_view) {
    if (is_open_)
      out_.put(',');
    else
      open_profile(call.start);
    write_event("\n{\"type\":\"O\",\"frame\":", call.function, call.start);
  }

  void end(const Call& call, std::string_view) {
    write_event(",\n{\"type\":\"C\",\"frame\":", call.function, call.end);
    last_time_ = call.end;
  }

  void instant(const Call& call, std::string_view) {
    begin(call, "");
    end(call, "");
  }

  void finish() {
    close_profile();
    out_.print("],\n\"shared\":{{\"frames\":[{}]}}}}\n", frames_);
  }

private:
  /// JSON's numbers are exact only up to 104 days in nanoseconds, so time starts with the trace.
  uint64_t elapsed(uint64_t time) const { return time - view_.catalog().first_time; }

  void open_profile(uint64_t time) {
    const trace::Thread& thread = view_.catalog().threads[thread_];
    out_.print(R"({}{{"type":"evented","name":{},"unit":"nanoseconds","startValue":{},"events":[)",
               std::exchange(separator_, ",\n"), json_string(fmt::format("[{}] {}", thread.tid, thread.name)),
               elapsed(time));
    is_open_ = true;
  }

  void close_profile() {
    if (std::exchange(is_open_, false)) out_.print("\n],\"endValue\":{}}}", elapsed(last_time_));
  }

  void write_event(std::string_view start, trace::FunctionId function, uint64_t time) {
    out_.write(start);
    out_.write(frame_numbers_[canonical_ids_[function]]);
    out_.write(R"(,"at":)");
    write_number(out_, elapsed(time));
    out_.put('}');
  }

  std::string add_frame(trace::FunctionId function) {
    frames_ += fmt::format("{}\n{{\"name\":{}", frames_.empty() ? "" : ",",
                           json_string(view_.functions().name(function)));
    const analysis::SourceLocation& source = view_.functions().source(function);
    if (view_.options().naming.source_lines && !source.file.empty())
      frames_ += fmt::format(R"(,"file":{},"line":{})", json_string(source.file), source.line);
    frames_ += '}';
    return std::to_string(frame_count_++);
  }

  const analysis::TraceView& view_;
  Output& out_;
  std::vector<trace::FunctionId> canonical_ids_;
  FunctionTexts frame_numbers_;
  std::string frames_;
  size_t frame_count_ = 0;
  std::string_view separator_ = "\n";
  trace::ThreadId thread_ = 0;
  bool is_open_ = false; ///< Whether the thread has a profile, which it gets with its first call.
  uint64_t last_time_ = 0;
};

} // namespace

void write_speedscope(analysis::TraceView& view, Output& out) {
  out.print(
      R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","name":{},"exporter":"tracer@{}",)"
      R"("profiles":[)",
      json_string(program_name(view.catalog())), version);
  SpeedscopeWriter writer(view, out);
  walk_timeline(view, writer);
  writer.finish();
}

} // namespace tracer::views
