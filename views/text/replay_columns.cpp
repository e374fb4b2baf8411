#include "views/text/replay_columns.h"

#include "views/text/duration_text.h"

#include <utility>

namespace tracer::views {
namespace {

struct FieldText {
  std::string_view name;
  std::string_view heading; ///< As wide as the column.
};

constexpr FieldText field_texts[] = {{"duration", " DURATION "},  {"tid", "   TID   "},
                                     {"addr", "   ADDRESS  "},    {"time", "     TIMESTAMP    "},
                                     {"delta", " TIMEDELTA"},     {"elapsed", "  ELAPSED "},
                                     {"task", "      TASK NAME"}, {"module", "     MODULE NAME"},
                                     {"busy", " BUSY TIME"},      {"polls", "     POLLS"}};

std::string_view heading_of(ReplayField field) { return field_texts[static_cast<size_t>(field)].heading; }

} // namespace

std::vector<std::string> replay_field_names(bool with_futures) {
  std::vector<std::string> names;
  for (const FieldText& text : field_texts) names.emplace_back(text.name);
  if (!with_futures) names.resize(static_cast<size_t>(ReplayField::busy));
  return names;
}

ReplayColumns::ReplayColumns(const analysis::TraceView& view, std::vector<ReplayField> fields, bool color)
    : view_(view), fields_(std::move(fields)), color_(color), has_times_(view.catalog().has_times()) {
  for (const trace::ThreadInfo& thread : view.catalog().threads)
    threads_.push_back({fmt::format(" [{:7}]", thread.tid)});
}

void ReplayColumns::write_heading(Output& out, std::string_view last) const {
  if (fields_.empty()) return;
  for (size_t i = 0; i < fields_.size(); ++i) {
    const bool is_track = fields_[i] == ReplayField::tid && view_.catalog().is_async;
    out.print("{}{}", i == 0 ? '#' : ' ', is_track ? "  TRACK  " : heading_of(fields_[i]));
  }
  out.print("   {}\n", last);
}

void ReplayColumns::write(Output& out, const analysis::Call& call, uint64_t time, Duration duration) {
  for (const ReplayField field : fields_) {
    if (field == ReplayField::tid) {
      out.write(threads_[call.thread].tid);
    } else if (field >= ReplayField::busy) {
      write_future_field(out, field, duration == Duration::shown ? future_ : trace::FutureSummary());
    } else if (field != ReplayField::duration) {
      write_rare_field(out, field, call, time);
    } else if (duration == Duration::shown && has_times_) {
      out.put(' ');
      write_duration(out, call.duration(), color_);
    } else if (duration != Duration::backtrace) {
      out.fill(1 + duration_column_width, ' ');
    } else {
      out.write("  backtrace");
    }
  }
  if (!fields_.empty()) out.write(" | ");
}

void ReplayColumns::write_future_field(Output& out, ReplayField field,
                                       const trace::FutureSummary& future) const {
  out.put(' ');
  if (future.polls > 0 && field == ReplayField::polls)
    return out.print("{:{}}", future.polls, duration_column_width);
  if (future.polls > 0 && has_times_) return write_duration(out, future.busy_time, color_);
  out.fill(duration_column_width, ' ');
}

void ReplayColumns::write_rare_field(Output& out, ReplayField field, const analysis::Call& call,
                                     uint64_t time) {
  constexpr uint64_t second = 1'000'000'000;
  const trace::Catalog& catalog = view_.catalog();
  const size_t width = heading_of(field).size();
  out.put(' ');
  const bool is_time =
      field == ReplayField::time || field == ReplayField::delta || field == ReplayField::elapsed;
  if (is_time && !has_times_) return out.fill(width, ' ');
  switch (field) {
  case ReplayField::address: return out.print("{:12x}", view_.functions().info(call.function).address);
  case ReplayField::time: return out.print("{:8}.{:09}", time / second, time % second);
  case ReplayField::elapsed: return write_duration(out, time - catalog.first_time, color_);
  case ReplayField::task: return out.print("{:>{}}", printable(catalog.threads[call.thread].name), width);
  case ReplayField::module:
    return out.print("{:>{}.{}}", printable(view_.functions().module_name(call.function)), width, width);
  default:
    const uint64_t previous = std::exchange(threads_[call.thread].last_time, time);
    if (previous == 0 || previous > time) return out.fill(width, ' ');
    return write_duration(out, time - previous, color_);
  }
}

void ReplayColumns::write_blank(Output& out) const {
  for (const ReplayField field : fields_) out.fill(1 + heading_of(field).size(), ' ');
  if (!fields_.empty()) out.write(" | ");
}

} // namespace tracer::views
