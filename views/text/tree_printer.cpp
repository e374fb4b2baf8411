#include "views/text/tree_printer.h"

#include "utils/terminal.h"
#include "utils/units.h"
#include "views/common/call_states.h"
#include "views/common/wait_text.h"

namespace tracer::views {
namespace {

using analysis::Call;
using trace::Ending;
using trace::Opening;

/// Indenting a million frames would take terabytes, so deeper lines say their depth instead.
constexpr size_t deepest_indent = 10'000;

/// As in uftrace, a range adds the column that it was given in.
std::vector<ReplayField> default_fields(const analysis::TimeRange& range) {
  using enum ReplayField;
  if (!range.is_set()) return {duration, tid};
  return {(range.from ? range.from : range.to)->is_elapsed ? elapsed : time, duration, tid};
}

/// `f(int) const` does, and Rust's `f<(A, B)>::h0123` doesn't.
bool ends_with_parameters(std::string_view name) {
  const size_t last = name.find_last_of(")>:");
  return last != std::string_view::npos && name[last] == ')';
}

} // namespace

TreePrinter::TreePrinter(const analysis::TraceView& view, const TreeStyle& style, Output& out, bool color)
    : view_(view), style_(style), out_(out), color_(color),
      columns_(view, style.fields.value_or(default_fields(view.options().range)), color),
      labels_(view.functions().size()), results_(view.catalog().threads.size()),
      thread_columns_(view.catalog().threads.size()) {}

void TreePrinter::print_heading() {
  columns_.write_heading(out_, view_.options().naming.source_lines ? "FUNCTION [SOURCE]" : "FUNCTION");
}

void TreePrinter::enter(const Call& call, uint64_t repeats) {
  if (is_holding_) print_held_entry();
  held_ = call;
  is_holding_ = true;
  repeats_ = repeats;
  arguments_.clear();
  call_line_ = call_color_ = {};
  backtrace_lines_ = 0;
}

void TreePrinter::leave(const Call& call) {
  const bool fits_one_line =
      call.ending == Ending::returned ? style_.merge_leaves || is_instant(call) : !call.is_timed();
  if (is_holding_ && held_.thread == call.thread && call.opening == Opening::called && fits_one_line) {
    print_leaf(call);
  } else {
    if (is_holding_) print_held_entry();
    print_exit(call);
  }
  results_[call.thread].clear();
  columns_.set_future({});
}

/// A mark or a counter.
bool TreePrinter::is_instant(const Call& call) const {
  return call.duration() == 0 && view_.functions().is_event(call.function);
}

void TreePrinter::arguments(const Call& call, std::string_view text) {
  if (is_holding_ && held_.thread == call.thread) arguments_ = printable(text);
}

void TreePrinter::result(const Call& call, std::string_view text) {
  results_[call.thread] = (label_of(call.function).is_future ? "" : " = ") + printable(text);
}

void TreePrinter::values(const Call&, trace::StoredValues stored) {
  if (const auto summary = trace::FutureSummary::decode(stored)) columns_.set_future(*summary);
}

void TreePrinter::call_site(const Call& call, uint64_t id) {
  if (is_holding_ && held_.thread == call.thread) call_line_ = view_.functions().call_line(id);
}

void TreePrinter::color(const Call& call, uint32_t conditions) {
  if (color_ && is_holding_ && held_.thread == call.thread)
    call_color_ = view_.selection().actions_if(call.function, conditions).color;
}

void TreePrinter::caller(trace::ThreadId thread, trace::FunctionId function, uint64_t time) {
  if (is_holding_) print_held_entry();
  if (thread != thread_) switch_thread(thread);
  columns_.write(out_, {.function = function, .thread = thread}, time, Duration::backtrace);
  const std::string text =
      fmt::format("[{:2}] {}", backtrace_lines_++, printable(view_.functions().name(function)));
  out_.print("{}\n", comment(text).substr(1));
}

void TreePrinter::print_held_entry() {
  is_holding_ = false;
  const Label& label = label_of(held_.function);
  start_line(held_, held_.start, Duration::blank);
  if (label.is_event) return print_event(held_, true);
  write_call(label);
  out_.write(" {");
  end_line(remark_on(held_.opening), label);
}

void TreePrinter::print_leaf(const Call& call) {
  is_holding_ = false;
  const Label& label = label_of(call.function);
  start_line(call, held_.start, call.is_timed() && !is_instant(call) ? Duration::shown : Duration::blank);
  if (label.is_event) {
    out_.print("/* {}{} */", label.name, arguments_.empty() ? "" : " (" + arguments_ + ")");
    return end_line("", label);
  }
  write_call(label);
  if (label.is_future) {
    out_.put(';');
    return end_line(remark_on_future(call), label);
  }
  out_.write(results_[call.thread]);
  out_.put(';');
  end_line(remark_on(call.ending), label, comment_on_waits(call));
}

void TreePrinter::print_exit(const Call& call) {
  const Label& label = label_of(call.function);
  start_line(call, call.end, call.is_timed() ? Duration::shown : Duration::blank);
  if (label.is_event) return print_event(call, false);
  out_.put('}');
  if (const std::string& result = results_[call.thread]; !result.empty() && !label.is_future)
    out_.print("{};", result);
  const std::string remark = label.is_future ? remark_on_future(call) : std::string(remark_on(call.ending));
  if (remark.empty())
    out_.write(label.closing);
  else
    out_.write(comment(fmt::format("{}: {}", printable(view_.functions().name(call.function)), remark)));
  if (waits_) out_.write(comment_on_waits(call));
  out_.put('\n');
}

/// How it ended, and its summary.
std::string TreePrinter::remark_on_future(const Call& call) const {
  const std::string_view ending = remark_on(call.ending);
  const std::string& summary = results_[call.thread];
  return fmt::format("{}{}{}", ending, ending.empty() || summary.empty() ? "" : ", ", summary);
}

std::string TreePrinter::comment_on_waits(const Call& call) {
  const auto waits = waits_ ? waits_->of(call) : std::span<const analysis::Wait>();
  return waits.empty() ? "" : comment(printable(describe_waits(view_, waits)));
}

void TreePrinter::write_call(const Label& label) {
  if (call_color_.empty())
    out_.write(label.name);
  else
    out_.print("{}{}{}", call_color_, printable(view_.functions().name(held_.function)), ansi::reset);
  if (label.has_parameters && arguments_.empty()) return;
  out_.put('(');
  out_.write(arguments_);
  out_.put(')');
}

/// One end of an event that other lines interrupt.
void TreePrinter::print_event(const Call& call, bool is_start) {
  using enum trace::PseudoKind;
  const std::string name = printable(view_.functions().name(call.function));
  if (!is_start && call.ending != Ending::returned)
    return out_.print("/* {}: {} */\n", name, remark_on(call.ending));
  switch (view_.functions().info(call.function).pseudo) {
  case schedule: return out_.print("/* linux:sched-{} */\n", is_start ? "out" : "in");
  case preempted: return out_.print("/* linux:sched-{} */\n", is_start ? "out (pre-empted)" : "in");
  case none:
  case mark:
  case counter:
  case probe:
  case read:
  case diff:
  case watch:
  case wait:
  case overwritten:
  case off:
  case lost:
  case await:
  case unknown: break;
  }
  out_.print("/* {}: {} */\n", name, is_start ? "start" : "end");
}

void TreePrinter::start_line(const Call& call, uint64_t time, Duration duration) {
  if (call.thread != thread_) switch_thread(call.thread);
  columns_.write(out_, call, time, duration);
  if (call.depth <= deepest_indent)
    out_.fill(2 * (margin_ + call.depth), ' ');
  else
    out_.print("[depth {}] ", call.depth);
}

void TreePrinter::end_line(std::string_view remark, const Label& label, std::string_view wait) {
  if (repeats_ > 1) out_.write(comment(fmt::format("{} times", repeats_)));
  if (!remark.empty()) out_.write(comment(remark));
  if (!call_line_.empty())
    out_.write(comment(fmt::format("{}{}from {}", label.source_line, label.source_line.empty() ? "" : " ",
                                   printable(call_line_))));
  else if (!label.source_line.empty())
    out_.write(comment(label.source_line));
  if (!wait.empty()) out_.write(wait);
  out_.put('\n');
}

void TreePrinter::switch_thread(trace::ThreadId thread) {
  if (style_.task_newline && thread_) {
    columns_.write_blank(out_);
    out_.put('\n');
  }
  thread_ = thread;
  if (!style_.column_view) return;
  if (!thread_columns_[thread]) thread_columns_[thread] = columns_used_++;
  margin_ = static_cast<size_t>(
      std::min<uint64_t>(uint64_t{*thread_columns_[thread]} * style_.column_offset, deepest_indent));
}

std::string TreePrinter::comment(std::string_view text) const {
  return color_ ? fmt::format(" {}/* {} */{}", ansi::gray, text, ansi::reset)
                : fmt::format(" /* {} */", text);
}

const TreePrinter::Label& TreePrinter::label_of(trace::FunctionId function) {
  Label& label = labels_[function];
  if (!label.is_made) [[unlikely]]
    label = make_label(function);
  return label;
}

TreePrinter::Label TreePrinter::make_label(trace::FunctionId function) const {
  const analysis::Functions& functions = view_.functions();
  const std::string name = printable(functions.name(function));
  const std::string_view color = color_ ? view_.selection().actions(function).color : "";
  return {.name = color.empty() ? name : fmt::format("{}{}{}", color, name, ansi::reset),
          .closing = style_.comments ? comment(name) : "",
          .source_line = printable(view_.shown_source_line(function)),
          .is_made = true,
          .is_event = functions.is_event(function),
          .is_future = functions.info(function).is_future,
          .has_parameters =
              view_.options().naming.demangle == binary::Demangle::full && ends_with_parameters(name)};
}

} // namespace tracer::views
