#include "views/script/feed.h"

#include "analysis/calls.h"
#include "binary/values/lookup.h"
#include "trace/value_layouts.h"
#include "trace/version.h"
#include "utils/error.h"
#include "utils/text.h"
#include "views/common/labels.h"
#include "views/common/quoting.h"

namespace tracer::views {
namespace {

using analysis::Call;
using values::Type;

/// In JSON. A script gets the number for what `replay` shows by a name, as an enumerator or a pointer.
std::string number_or_null(const values::Layout& layout, size_t index, const values::Snapshot& snapshot) {
  const values::Value& value = layout.values[index];
  values::Operand operand{.name = std::string(value.name)};
  if (value.name.empty()) operand.spec = values::parse_spec(fmt::format("arg{}", index + 1));
  const values::Found found = look_up(operand, layout, snapshot);
  const bool is_text = found.type->kind == Type::character || found.type->kind == Type::c_string ||
                       (found.text && value.type->kind != Type::outcome);
  if (!found.integer || is_text) return "null";
  return found.is_signed ? std::to_string(static_cast<int64_t>(*found.integer))
                         : std::to_string(*found.integer);
}

class ScriptFeeder {
public:
  ScriptFeeder(const analysis::TraceView& view, const ScriptWants& wants, Output& out)
      : view_(view), wants_(wants), out_(out), text_(view.catalog()),
        functions_(view,
                   [&view](auto id) {
                     return fmt::format(R"("address":{},"name":{})", view.functions().info(id).address,
                                        json_string(view.functions().name(id)));
                   }),
        results_(view.catalog().threads.size()) {}

  void enter(const Call& call) {
    release(call.thread, call.start);
    // As in uftrace, a forked child has only the exits of the calls that it inherits.
    if (is_wanted(call, wants_.entries) && call.opening != trace::Opening::inherited)
      held_.push_back({call, ""});
  }

  void values(const Call& call, trace::StoredValues stored) {
    if (trace::format::is_result(stored.kind)) {
      if (is_wanted(call, wants_.exits)) results_[call.thread] = describe_values(stored);
      return;
    }
    for (auto& [held, arguments] : held_)
      if (held.thread == call.thread) arguments = is_event(call) ? text_.of(stored) : describe_values(stored);
  }

  void leave(const Call& call) {
    release(call.thread, call.end);
    const std::string result = std::exchange(results_[call.thread], "");
    if (!is_wanted(call, wants_.exits) || call.ending == trace::Ending::still_running) return;
    if (!is_event(call))
      send("exit", call, call.end,
           fmt::format(R"({},"duration":{})", functions_[call.function], call.duration()), result);
    else if (view_.functions().pseudo_time(call.function) == trace::PseudoTime::off_cpu)
      send_event(call, call.end, "linux:sched-in", "");
  }

  /// `rest` is the context, and whatever follows it.
  void send(std::string_view callback, std::string_view rest) {
    constexpr size_t messages_per_line = 256;
    out_.print(R"({}["{}",{}])", messages_ == 0 ? '[' : ',', callback, rest);
    if (++messages_ == messages_per_line) end_line();
  }

  void end_line() {
    if (std::exchange(messages_, 0) > 0) out_.write("]\n");
  }

private:
  /// An entry whose arguments may still come, even after events of other threads at the same time.
  struct Held {
    Call call;
    std::string arguments;
  };

  bool is_event(const Call& call) const { return view_.functions().is_event(call.function); }
  bool is_wanted(const Call& call, bool has_callback) const {
    return is_event(call) ? wants_.events : has_callback && wants_.functions[call.function];
  }

  void release(trace::ThreadId thread, uint64_t time) {
    const auto is_complete = [&](const Held& held) {
      return held.call.thread == thread || held.call.start < time;
    };
    for (const Held& held : held_)
      if (is_complete(held)) send_entry(held.call, held.arguments);
    std::erase_if(held_, is_complete);
  }

  void send_entry(const Call& call, std::string_view arguments) {
    if (!is_event(call)) return send("entry", call, call.start, functions_[call.function], arguments);
    const trace::PseudoKind kind = view_.functions().info(call.function).pseudo;
    std::string_view name = view_.functions().name(call.function);
    if (kind == trace::PseudoKind::schedule) name = "linux:sched-out";
    if (kind == trace::PseudoKind::preempted) name = "linux:sched-out (pre-empted)";
    send_event(call, call.start, name, arguments);
  }

  void send_event(const Call& call, uint64_t time, std::string_view name, std::string_view arguments) {
    send("event", call, time,
         fmt::format(R"("address":0,"name":{},"args":{})", json_string(name), json_string(arguments)), "");
  }

  void send(std::string_view callback, const Call& call, uint64_t time, std::string_view members,
            std::string_view values) {
    send(callback, fmt::format(R"({{"tid":{},"depth":{},"timestamp":{},{}}}{})",
                               view_.catalog().threads[call.thread].tid, call.depth, time, members, values));
  }

  std::string describe_values(trace::StoredValues stored) {
    const std::string_view text = text_.of(stored);
    return text.empty() ? "" : fmt::format(",{},[{}]", json_string(text), join(find_numbers(stored), ","));
  }

  std::vector<std::string> find_numbers(trace::StoredValues stored) {
    const trace::ValueLayouts* layouts = view_.catalog().value_layouts.get();
    if (!layouts || stored.kind == trace::format::arguments || stored.kind == trace::format::result)
      return {};
    std::vector<std::string> numbers;
    try {
      ByteReader in(as_bytes(stored.bytes));
      const values::Layout* layout = layouts->find(in.varint());
      if (!layout) return {};
      snapshot_.load(*layout, as_text(in.rest()));
      for (size_t i = 0; i < layout->values.size(); i++)
        numbers.push_back(number_or_null(*layout, i, snapshot_));
    } catch (const Error&) { // They were cut short, which the text says.
    }
    return numbers;
  }

  const analysis::TraceView& view_;
  const ScriptWants& wants_;
  Output& out_;
  trace::ValueText text_;
  values::Snapshot snapshot_;
  FunctionTexts functions_;
  std::vector<Held> held_;
  std::vector<std::string> results_; ///< By thread.
  size_t messages_ = 0;              ///< In this line.
};

} // namespace

void feed_script(analysis::TraceView& view, const Script& script, const ScriptWants& wants, Output& out) {
  std::vector<std::string> words;
  std::ranges::transform(script.words, std::back_inserter(words), json_string);
  ScriptFeeder feeder(view, wants, out);
  feeder.send("begin", fmt::format(R"({{"record":{},"version":"tracer {}","cmds":[{}]}})",
                                   script.is_for_recording, version, join(words, ",")));
  walk_in_time_order(view, feeder);
  feeder.send("end", "null");
  feeder.end_line();
}

} // namespace tracer::views
