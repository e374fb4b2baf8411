#include "recorder/drain/reading_tracker.h"

#include "recorder/modules/reading_label.h"
#include "trace/readings.h"
#include "utils/error.h"

#include <bit>

namespace tracer::recorder {
namespace {

/// Of each kind of thing that a thread keeps. Only damage or a very deep stack leads to so many.
constexpr size_t most_kept_readings = 1 << 16;

std::pair<std::string, std::string> cause_and_cure(uint32_t quantity, int error) {
  if (quantity < abi::cycles) return {errno_text(error), ""};
  if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)
    return {"this processor has no such counter, or its virtual machine hides it", ""};
  if (error == ENOSYS) return {"the kernel or the emulator has no perf_event_open", ""};
  if (error == EBUSY) return {"the processor had no counter free", "read fewer at a time"};
  return {fmt::format("perf_event_open: {}", errno_text(error)),
          error == EACCES || error == EPERM
              ? "allow it with `sysctl kernel.perf_event_paranoid=2`, or in a container's seccomp profile"
              : ""};
}

} // namespace

void ask_for_readings(abi::Readings& readings, const EventOptions& events,
                      const select::FilterOptions& filters) {
  for (const select::Rule& rule : filters.functions) readings.wanted |= rule.actions.quantities;
  readings.shows_page_faults = events.kernel.depth > 0;
  readings.watches_cpu = events.watches_cpu;
  readings.watches = events.watches_cpu || !events.variables.empty();
}

void report_missing_readings(const abi::Readings& readings, trace::Omissions& omissions) {
  for (const trace::ReadSource& source : trace::read_sources)
    for (uint32_t i = 0; i < source.size(); i++) {
      const uint32_t quantity = source.first + i;
      if (!readings.errors[quantity]) continue;
      const auto [cause, cure] = cause_and_cure(quantity, static_cast<int>(readings.errors[quantity]));
      const std::string field = quantity < abi::cycles ? "" : fmt::format(" {}", source.fields[i]);
      omissions.add({"readings", 1, std::string(source.name) + field, cause, cure});
    }
  if (readings.has_shared_counters)
    omissions.add({"part of the processor's counts", 0, "",
                   "its counters were shared, or are not on every core",
                   "read fewer at a time, and keep the program on one kind of core"});
}

void ReadingTracker::take(std::string_view data, uint64_t sp, uint64_t time) {
  ByteReader reader(as_bytes(data));
  if (data.size() < sizeof(abi::ReadingHeader)) return;
  const auto header = reader.read<abi::ReadingHeader>();
  Values values;
  for (uint32_t left = header.present % (1U << values.size()); left && reader.remaining() >= sizeof(int64_t);
       left &= left - 1)
    values[std::countr_zero(left)] = reader.read<int64_t>();
  const std::optional<LabelledValues> labelled = read_label(as_text(reader.rest()), values);

  switch (header.kind) {
  case abi::ReadingKind::at_entry: {
    if (tracker_.open_calls().empty()) return;
    const Frame& frame = tracker_.open_calls().back();
    if (starts_.size() == most_kept_readings) starts_.clear();
    starts_[{frame.sp, frame.tail_depth}] = {frame.function, values};
    return add_quantities(trace::PseudoKind::read, frame.function, values, time);
  }
  case abi::ReadingKind::at_exit:
    if (at_exits_.size() == most_kept_readings) at_exits_.clear();
    at_exits_.emplace_back(sp, values);
    return;
  case abi::ReadingKind::cpu:
    tracker_.catch_up(sp, time);
    return add_change("cpu", "cpu", std::to_string(values[0].value_or(0)), time);
  case abi::ReadingKind::variable:
    tracker_.catch_up(sp, time);
    if (labelled) add_change("var", labelled->name, labelled->text, time);
    return;
  case abi::ReadingKind::probe:
    tracker_.catch_up(sp, time);
    if (labelled) output_.add(Instant{time, trace::PseudoKind::probe, labelled->name, labelled->text});
    return;
  }
}

uint32_t ReadingTracker::quantities_of(trace::FunctionId function) const {
  return function < selection_.all_actions().size() ? selection_.actions(function).quantities : 0;
}

void ReadingTracker::add_quantities(trace::PseudoKind kind, trace::FunctionId function, const Values& values,
                                    uint64_t time) {
  for (const trace::ReadSource& source : trace::read_sources) {
    if (!(quantities_of(function) & source.quantities())) continue;
    const std::string text =
        reading_text(source, std::span(values).subspan(source.first), kind == trace::PseudoKind::diff);
    if (!text.empty()) output_.add(Instant{time, kind, source.name, text});
  }
}

void ReadingTracker::add_change(std::string_view label, std::string_view name, std::string_view value,
                                uint64_t time) {
  if (unshown_.size() < most_kept_readings) unshown_[{std::string(label), std::string(name)}] = value;
  after_entry(time);
}

void ReadingTracker::after_entry(uint64_t time) {
  if (unshown_.empty() || tracker_.open_calls().empty() || !output_.is_showing(time)) return;
  for (const auto& [key, value] : std::exchange(unshown_, {}))
    output_.add(Instant{time, trace::PseudoKind::watch, key.first, fmt::format("{}={}", key.second, value)});
}

StackTracker::BeforeExit ReadingTracker::before_exit(uint64_t sp, uint64_t time) {
  const auto found =
      std::ranges::find(at_exits_.rbegin(), at_exits_.rend(), sp, &std::pair<uint64_t, Values>::first);
  if (found == at_exits_.rend()) return {};
  const Values end = found->second;
  at_exits_.erase(found.base() - 1, at_exits_.end());
  return [this, end, time](const Frame& frame) {
    const auto start = starts_.extract({frame.sp, frame.tail_depth});
    if (!start || start.mapped().function != frame.function) return;
    Values changes;
    for (size_t i = 0; i < changes.size(); i++)
      if (const auto before = start.mapped().values[i]; before && end[i])
        changes[i] = static_cast<int64_t>(static_cast<uint64_t>(*end[i]) - static_cast<uint64_t>(*before));
    add_quantities(trace::PseudoKind::diff, frame.function, changes, time);
  };
}

} // namespace tracer::recorder
