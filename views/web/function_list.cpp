#include "views/web/function_list.h"

#include "analysis/metrics.h"
#include "utils/units.h"
#include "views/common/call_states.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace tracer::views::web {
namespace {

using analysis::Row;

constexpr double bins_per_doubling = 4;

/// One of the kinds in page/data.js.
std::string_view kind_of(const analysis::TraceView& view, trace::FunctionId function) {
  const trace::FunctionInfo& info = view.catalog().functions[function];
  if (info.is_future) return "future";
  if (info.kind >= trace::FunctionKind::kernel) return "kernel";
  if (info.pseudo == trace::PseudoKind::none)
    return info.kind == trace::FunctionKind::library_call ? "library" : "function";
  switch (describe(info.pseudo).time) {
  case trace::PseudoTime::off_cpu: return "schedule";
  case trace::PseudoTime::wait: return "wait";
  case trace::PseudoTime::pending: return "await";
  case trace::PseudoTime::gap: return "gap";
  case trace::PseudoTime::none: break;
  }
  return info.pseudo == trace::PseudoKind::counter ? "counter" : "mark";
}

/// The first bin's number, and then the counts from there on.
void write_histogram(Output& out, const analysis::Histogram& histogram) {
  std::vector<uint64_t> numbers;
  histogram.for_each([&](uint64_t duration, uint64_t count) {
    const auto bin =
        static_cast<size_t>(bins_per_doubling * std::log2(std::max(1.0, static_cast<double>(duration))));
    if (numbers.empty()) numbers.push_back(bin);
    numbers.resize(2 + bin - static_cast<size_t>(numbers.front()));
    numbers.back() += count;
  });
  out.write("\"histogram\":[");
  for (size_t i = 0; i < numbers.size(); ++i) out.print("{}{}", i > 0 ? "," : "", numbers[i]);
  out.put(']');
}

void write_statistics(Output& out, const Row* row) {
  if (!row) return out.write("null");
  out.put('{');
  for (const analysis::Metric* metric : metrics_for(analysis::Grouping::function, row->polls > 0))
    if (const auto value = metric->value(*row); value && !metric->name.starts_with("self-"))
      out.print("\"{}\":{},", metric->key, *value);
  write_histogram(out, row->total.histogram);
  out.put('}');
}

} // namespace

void write_identity(Output& out, const analysis::TraceView& view, trace::FunctionId function) {
  const analysis::Functions& functions = view.functions();
  out.print(R"("name":{},"module":{},"source":{},"kind":"{}","meaning":"{}")",
            shown_text(functions.name(function)), shown_text(functions.module_name(function)),
            shown_text(functions.source_line(function)), kind_of(view, function),
            meaning_of(functions.info(function).pseudo));
}

FunctionList::FunctionList(const Subjects& subjects, size_t limit, Notes& notes) : subjects_(subjects) {
  std::unordered_map<std::string, size_t> by_name;
  for (size_t subject = 0; subject < subjects.size(); ++subject) {
    indexes_[subject].resize(subjects[subject].view.functions().size());
    for (const Row& row : subjects[subject].rows) {
      const auto [found, is_new] = by_name.try_emplace(row.name + '\0' + row.source_line, entries_.size());
      if (is_new) entries_.emplace_back();
      entries_[found->second][subject] = &row;
    }
  }
  // Events come first, as a mark takes no time.
  std::ranges::stable_sort(entries_, std::greater(), [](const Entry& entry) {
    const auto weight = [](const Row* row) {
      return !row ? 0 : row->is_event ? UINT64_MAX : row->total_time;
    };
    return std::max(weight(entry[0]), weight(entry[1]));
  });

  for (size_t index = 0; index < entries_.size(); ++index)
    for (size_t subject = 0; subject < subjects.size(); ++subject) {
      const Row* row = entries_[index][subject];
      if (!row) continue;
      indexes_[subject][row->function] = static_cast<uint32_t>(std::min(index, limit));
      if (index < limit) continue;
      rest_[subject].calls += row->calls;
      rest_[subject].self_time += row->self_time;
    }
  if (entries_.size() <= limit) return;
  notes.push_back(
      fmt::format("The {} with the least time are merged into one. `tracer report` lists them all.",
                  format_count(entries_.size() - limit, "function")));
  entries_.resize(limit);
  has_rest_ = true;
}

void FunctionList::write(Output& out) const {
  out.put('[');
  for (const Entry& entry : entries_) {
    if (&entry != entries_.data()) out.put(',');
    write_entry(out, entry);
  }
  if (has_rest_) {
    out.write(
        R"json(,{"name":"(other functions)","module":"","source":"","kind":"merged","statistics":[)json");
    for (const Row& rest : rest_)
      out.print(R"({}{{"calls":{},"self_ns":{},"histogram":[]}})", &rest == rest_.data() ? "" : ",",
                rest.calls, rest.self_time);
    out.write("]}");
  }
  out.put(']');
}

void FunctionList::write_entry(Output& out, const Entry& entry) const {
  const size_t subject = entry[0] ? 0 : 1;
  const analysis::TraceView& view = subjects_[subject].view;
  const trace::FunctionId function = entry[subject]->function;
  out.put('{');
  write_identity(out, view, function);
  out.write(R"(,"statistics":[)");
  write_statistics(out, entry[0]);
  out.put(',');
  write_statistics(out, entry[1]);
  out.write("]}");
}

} // namespace tracer::views::web
