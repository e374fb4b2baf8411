#include "views/text/lock_report.h"

#include "utils/text.h"
#include "views/common/wait_text.h"
#include "views/text/duration_text.h"

namespace tracer::views {
namespace {

using analysis::LockRow;

void print_lock_table(const analysis::TraceView& view, const std::vector<LockRow>& rows, Output& out,
                      bool color) {
  constexpr size_t widest_name = 40;
  const bool has_several_processes =
      std::ranges::any_of(rows, [&](const LockRow& row) { return row.pid != rows.front().pid; });
  const auto name_of = [&](const LockRow& row) {
    const std::string name = printable(object_name(row.worst));
    return has_several_processes ? fmt::format("{} (pid {})", name, row.pid) : name;
  };
  size_t name_width = duration_column_width;
  for (const LockRow& row : rows)
    name_width = std::max(name_width, std::min(name_of(row).size(), widest_name));

  const auto headings = {"Wait time", "Waits", "Wait max", "Hold time", "Holds", "Hold max"};
  for (const char* heading : headings) out.print("  {:>{}}", heading, duration_column_width);
  out.print("  {:<{}}  Worst holder\n", "Lock", name_width);
  for (size_t i = 0; i < headings.size(); i++) out.print("  {:=>{}}", "", duration_column_width);
  out.print("  {:=>{}}  {:=>20}\n", "", name_width, "");

  const auto write_time = [&](uint64_t time) {
    out.write("  ");
    time ? write_duration(out, time, color) : out.fill(duration_column_width, ' ');
  };
  const auto write_count = [&](uint64_t count) {
    out.print("  {:>{}}", count ? std::to_string(count) : "", duration_column_width);
  };
  for (const LockRow& row : rows) {
    write_time(row.wait_time);
    write_count(row.waits);
    write_time(row.longest_wait);
    write_time(row.hold_time);
    write_count(row.holds);
    write_time(row.longest_hold);
    const bool is_known = row.worst.other != trace::Wait::nobody;
    out.print("  {:<{}}  {}\n", name_of(row), name_width,
              is_known ? printable(describe_other(view, row.worst)) : "unknown");
  }
  if (!rows.empty()) return;
  out.write("# No call in the trace waited on a lock.\n");
  if (!std::ranges::count(view.catalog().functions, trace::FunctionKind::library_call,
                          &trace::FunctionInfo::kind))
    out.write("# It has no library calls. If the program is static, record it with -P ^pthread_.\n");
}

void print_lock_records(const analysis::TraceView& view, const std::vector<LockRow>& rows, TableFormat format,
                        Output& out) {
  RecordWriter writer(out, format,
                      {"name", "kind", "address", "pid", "wait_ns", "waits", "wait_max_ns", "hold_ns",
                       "holds", "hold_max_ns", "holder_tid", "holder_name", "holder_calls",
                       "holder_wait_ns"});
  const auto if_known = [](bool is_known, uint64_t value) {
    return is_known ? std::optional(value) : std::nullopt;
  };
  for (const LockRow& row : rows) {
    const analysis::Wait& worst = row.worst;
    writer.text(worst.name);
    writer.text(keyword(worst.kind));
    writer.text(fmt::format("{:#x}", worst.address));
    for (const uint64_t value : {uint64_t{row.pid}, row.wait_time, row.waits, row.longest_wait})
      writer.number(value);
    writer.number(if_known(row.holds > 0, row.hold_time));
    writer.number(if_known(row.holds > 0, row.holds));
    writer.number(if_known(row.longest_hold > 0, row.longest_hold));
    const bool has_holder = worst.other != trace::Wait::nobody;
    const trace::ThreadInfo holder = has_holder ? view.catalog().threads[worst.other] : trace::ThreadInfo();
    writer.number(if_known(has_holder, holder.tid));
    writer.text(holder.name);
    writer.text(join(other_call_names(view, worst), " > "));
    writer.number(if_known(has_holder, row.worst_wait_time));
  }
  writer.finish();
}

} // namespace

void print_lock_report(const analysis::TraceView& view, const std::vector<LockRow>& rows, TableFormat format,
                       Output& out, bool color) {
  format == TableFormat::text ? print_lock_table(view, rows, out, color)
                              : print_lock_records(view, rows, format, out);
}

void print_deadlocks(analysis::TraceView& view, Output& out) {
  for (const std::string& text : describe_deadlocks(view))
    for (const std::string_view line : split(text, '\n')) out.print("# {}\n", line);
}

} // namespace tracer::views
