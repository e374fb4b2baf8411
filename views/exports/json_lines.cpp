#include "utils/text.h"
#include "views/common/call_states.h"
#include "views/common/labels.h"
#include "views/common/quoting.h"
#include "views/common/wait_text.h"
#include "views/exports/exports.h"
#include "views/exports/numbers.h"
#include "views/exports/timeline.h"

namespace tracer::views {
namespace {

using analysis::Call;

std::string_view kind_of_function(const trace::FunctionInfo& function) {
  using enum trace::FunctionKind;
  switch (function.kind) {
  case ordinary: break;
  case library_call: return "library_call";
  case event: return "event";
  case kernel:
  case outer_system_call: return "kernel";
  }
  return function.is_future ? "future" : "function";
}

std::string describe_function(const analysis::TraceView& view, trace::FunctionId function) {
  const analysis::Functions& functions = view.functions();
  std::string text =
      fmt::format(R"({{"name":{},"kind":"{}","module":{})", json_string(functions.name(function)),
                  kind_of_function(functions.info(function)), json_string(functions.module_name(function)));
  const analysis::SourceLocation& source = functions.source(function);
  if (view.options().naming.source_lines && !source.file.empty())
    text += fmt::format(R"(,"file":{},"line":{})", json_string(source.file), source.line);
  return text;
}

std::string wait_as_json(const analysis::TraceView& view, const analysis::Wait& wait) {
  std::string text = fmt::format(R"({{"kind":"{}","name":{},"address":"{:#x}","start_ns":{})",
                                 keyword(wait.kind), json_string(wait.name), wait.address, wait.since);
  if (wait.outcome == trace::WaitOutcome::timed_out) text += R"(,"timed_out":true)";
  if (wait.other == trace::Wait::nobody) return text + '}';
  std::vector<std::string> calls = other_call_names(view, wait);
  for (std::string& name : calls) name = json_string(name);
  return text + fmt::format(R"(,"{}":{{"tid":{},"start_ns":{},"end_ns":{},"calls":[{}]}}}})",
                            is_lock(wait.kind) ? "holder" : "waker", view.catalog().threads[wait.other].tid,
                            wait.other_start, wait.other_end, join(calls, ","));
}

/// A call's line is written when it ends, since that is when its times are known.
class JsonLinesWriter {
public:
  JsonLinesWriter(analysis::TraceView& view, Output& out)
      : view_(view), catalog_(view.catalog()), out_(out), waits_(view),
        functions_(view, [&view](auto function) { return describe_function(view, function); }) {}

  void start_thread(trace::ThreadId id) {
    thread_ = fmt::format(R"(,"pid":{},"{}":{})", catalog_.threads[id].pid,
                          catalog_.is_async ? "track" : "tid", catalog_.threads[id].tid);
  }

  void begin(const Call& call, std::string_view arguments) {
    if (arguments_.size() <= call.depth) arguments_.resize(call.depth + 1);
    arguments_[call.depth] = arguments;
  }

  void end(const Call& call, std::string_view result) { write_line(call, arguments_[call.depth], result); }
  void instant(const Call& call, std::string_view arguments) { write_line(call, arguments, ""); }

  void future(const trace::FutureSummary& summary) {
    future_ = fmt::format(R"(,"busy_ns":{},"polls":{})", summary.busy_time, summary.polls);
    if (!summary.remark.empty()) future_ += fmt::format(R"(,"remark":{})", json_string(summary.remark));
  }

private:
  void write_line(const Call& call, std::string_view arguments, std::string_view result) {
    out_.write(functions_[call.function]);
    out_.write(thread_);
    write_member(R"(,"depth":)", call.depth);
    write_member(R"(,"start_ns":)", call.start);
    write_member(R"(,"total_ns":)", call.duration());
    write_member(R"(,"self_ns":)", call.self_time());
    out_.write(R"(,"opening":")");
    out_.write(keyword(call.opening));
    out_.write(R"(","ending":")");
    out_.write(keyword(call.ending));
    out_.put('"');
    if (!arguments.empty()) out_.print(R"(,"arguments":{})", json_string(arguments));
    if (!result.empty()) out_.print(R"(,"result":{})", json_string(result));
    if (!future_.empty()) out_.write(std::exchange(future_, {}));
    if (const auto waits = waits_.of(call); !waits.empty()) {
      for (const analysis::Wait& wait : waits)
        out_.print("{}{}", &wait == waits.data() ? R"(,"waits":[)" : ",", wait_as_json(view_, wait));
      out_.put(']');
    }
    out_.write("}\n");
  }

  void write_member(std::string_view key, uint64_t value) {
    out_.write(key);
    write_number(out_, value);
  }

  const analysis::TraceView& view_;
  const trace::Catalog& catalog_;
  Output& out_;
  analysis::WaitFinder waits_;
  FunctionTexts functions_;
  std::string thread_;
  std::string future_;                 ///< For the next line.
  std::vector<std::string> arguments_; ///< Of the open calls, by depth.
};

} // namespace

void write_json_lines(analysis::TraceView& view, Output& out) {
  JsonLinesWriter writer(view, out);
  walk_timeline(view, writer);
}

} // namespace tracer::views
