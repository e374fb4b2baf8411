#include "utils/terminal.h"
#include "views/common/call_states.h"
#include "views/common/labels.h"
#include "views/exports/exports.h"
#include "views/exports/numbers.h"
#include "views/exports/timeline.h"

namespace tracer::views {
namespace {

using analysis::Call;

class RawWriter {
public:
  RawWriter(const analysis::TraceView& view, Output& out)
      : catalog_(view.catalog()), out_(out), labels_(view, [&view](auto function) {
          return fmt::format("{}({:x}) depth: ", printable(function_label(view, function)),
                             view.functions().info(function).address);
        }) {}

  void start_thread(trace::ThreadId id) {
    const trace::Thread& thread = catalog_.threads[id];
    out_.print("\nreading {} {} of process {} ({})\n", thread_noun(catalog_), thread.tid, thread.pid,
               printable(thread.name));
    tid_ = fmt::format(" {:6}: ", thread.tid);
  }

  void begin(const Call& call, std::string_view arguments) {
    write_event(call, call.start, "[entry] ",
                call.opening == trace::Opening::called ? "" : keyword(call.opening));
    write_value(call.start, "[args ] ", arguments);
  }

  void end(const Call& call, std::string_view result) {
    write_event(call, call.end, "[exit ] ",
                call.ending == trace::Ending::returned ? "" : keyword(call.ending));
    write_value(call.end, "[retval] ", result);
  }

  void instant(const Call& call, std::string_view arguments) {
    write_event(call, call.start, "[event] ", "");
    write_value(call.start, "[args ] ", arguments);
  }

private:
  void write_event(const Call& call, uint64_t time, std::string_view kind, std::string_view remark) {
    start_line(time, kind);
    out_.write(labels_[call.function]);
    write_number(out_, call.depth);
    if (!remark.empty()) out_.print(" ({})", remark);
    out_.put('\n');
  }

  void write_value(uint64_t time, std::string_view kind, std::string_view text) {
    if (text.empty()) return;
    start_line(time, kind);
    out_.print("{}\n", printable(text));
  }

  void start_line(uint64_t time, std::string_view kind) {
    seconds_.write(out_, time);
    out_.write(tid_);
    out_.write(kind);
  }

  const trace::Catalog& catalog_;
  Output& out_;
  FunctionTexts labels_;
  TimeWriter seconds_{9};
  std::string tid_;
};

} // namespace

void write_raw_events(analysis::TraceView& view, Output& out) {
  out.print("format: {}\n", printable(view.catalog().format));
  RawWriter writer(view, out);
  walk_timeline(view, writer);
}

} // namespace tracer::views
