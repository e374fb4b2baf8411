#include "views/text/report.h"

#include "utils/text.h"
#include "views/text/duration_text.h"

#include <cmath>

namespace tracer::views {
namespace {

using analysis::Change;
using analysis::Metric;
using analysis::Row;
using analysis::RowPair;

constexpr size_t change_width = 11;
constexpr size_t name_rule_width = 20;

size_t width_of(const Metric& metric) { return metric.unit == Metric::Unit::id ? 7 : duration_column_width; }

std::string name_heading(const ReportStyle& style) {
  constexpr const char* headings[] = {"Function", "Task name", "Module", "Source file"};
  return headings[static_cast<size_t>(style.grouping)] + std::string(style.source_lines ? " [Source]" : "");
}

void write_value(Output& out, const Metric& metric, std::optional<uint64_t> value, bool color) {
  if (!value)
    out.fill(width_of(metric), ' ');
  else if (metric.unit == Metric::Unit::nanoseconds)
    write_duration(out, *value, color);
  else
    out.print("{:>{}}", metric.digits(value) + metric.suffix(), width_of(metric));
}

void print_heading(const ReportStyle& style, Output& out) {
  for (const Metric* metric : style.metrics) out.print("  {:>{}}", metric->heading, width_of(*metric));
  out.print("  {}\n", name_heading(style));
  for (const Metric* metric : style.metrics) out.print("  {:=>{}}", "", width_of(*metric));
  out.print("  {:=>{}}\n", "", name_rule_width);
}

void print_table(const std::vector<Row>& rows, const ReportStyle& style, Output& out, bool color) {
  if (!style.metrics.empty()) print_heading(style, out);
  for (const Row& row : rows) {
    for (const Metric* metric : style.metrics) {
      out.write("  ");
      write_value(out, *metric, metric->value(row), color);
    }
    out.print("  {}", printable(row.name));
    if (!row.source_line.empty()) out.print(" [{}]", printable(row.source_line));
    out.put('\n');
  }
}

void print_records(const std::vector<Row>& rows, const ReportStyle& style, Output& out) {
  std::vector<std::string> keys = {"name"};
  if (style.source_lines) keys.emplace_back("source");
  for (const Metric* metric : style.metrics) keys.emplace_back(metric->key);
  RecordWriter writer(out, style.format, std::move(keys));
  for (const Row& row : rows) {
    writer.text(row.name);
    if (style.source_lines) writer.text(row.source_line);
    for (const Metric* metric : style.metrics) writer.number(metric->digits(metric->value(row)));
  }
  writer.finish();
}

void write_change(Output& out, const Change& change, const Metric& metric, const ReportStyle& style,
                  bool color) {
  out.write("   ");
  if (style.full_diff) {
    for (const auto value : {change.base, change.other}) {
      write_value(out, metric, value, color);
      out.write("  ");
    }
  }
  const bool colored = color && change.amount() > 0;
  out.print("{}{:>{}}{}",
            !colored             ? ""
            : change.is_growth() ? ansi::red
                                 : ansi::blue,
            format_change(change, metric, style.percent_diff && metric.unit == Metric::Unit::nanoseconds),
            change_width, colored ? ansi::reset : "");
}

void print_diff_heading(const ReportStyle& style, Output& out) {
  const size_t width = change_width + (style.full_diff ? 2 * (duration_column_width + 2) : 0);
  for (const Metric* metric : style.metrics)
    out.print("   {:>{}}", fmt::format("{}{}", metric->heading, style.full_diff ? " (diff)" : ""), width);
  out.print("   {}\n", name_heading(style));
  for (size_t i = 0; i < style.metrics.size(); ++i) out.print("   {:=>{}}", "", width);
  out.print("   {:=>{}}\n", "", name_rule_width);
}

void print_diff_table(const std::vector<RowPair>& pairs, const ReportStyle& style, Output& out, bool color) {
  if (!style.metrics.empty()) print_diff_heading(style, out);
  for (const RowPair& pair : pairs) {
    for (const Metric* metric : style.metrics) write_change(out, pair.change(*metric), *metric, style, color);
    out.print("   {}\n", printable(pair.either().name));
  }
}

void print_diff_records(const std::vector<RowPair>& pairs, const ReportStyle& style, Output& out) {
  std::vector<std::string> keys = {"name"};
  for (const Metric* metric : style.metrics)
    for (const char* prefix : {"base", "other", "diff", "percent"})
      keys.push_back(fmt::format("{}_{}", prefix, metric->key));
  RecordWriter writer(out, style.format, std::move(keys));
  for (const RowPair& pair : pairs) {
    writer.text(pair.either().name);
    for (const Metric* metric : style.metrics) {
      const Change change = pair.change(*metric);
      writer.number(metric->digits(change.base));
      writer.number(metric->digits(change.other));
      writer.number(fmt::format("{}{}", change.percent() < 0 ? "-" : "", metric->digits(change.amount())));
      writer.number(std::isinf(change.percent()) ? "" : fmt::format("{:.2f}", change.percent()));
    }
  }
  writer.finish();
}

} // namespace

void print_report(const std::vector<Row>& rows, const ReportStyle& style, Output& out, bool color) {
  style.format == TableFormat::text ? print_table(rows, style, out, color) : print_records(rows, style, out);
}

void print_diff(const trace::Catalog& base, const trace::Catalog& other, const std::vector<RowPair>& pairs,
                const ReportStyle& style, Output& out, bool color) {
  if (style.format != TableFormat::text) return print_diff_records(pairs, style, out);
  const auto describe = [](const trace::Catalog& catalog) {
    return printable(fmt::format("{}  (from {})", catalog.name, join(catalog.session.command_line, " ")));
  };
  out.print("#\n# tracer diff\n#  [0] base: {}\n#  [1] diff: {}\n#\n", describe(base), describe(other));
  print_diff_table(pairs, style, out, color);
}

std::string format_change(const Change& change, const Metric& metric, bool percent) {
  if (percent) return std::isinf(change.percent()) ? "new" : fmt::format("{:+.2f}%", change.percent());
  const char sign = change.percent() < 0 ? '-' : '+';
  if (metric.unit != Metric::Unit::nanoseconds)
    return sign + metric.digits(change.amount()) + metric.suffix();
  return change.amount() == 0 ? "0 us" : sign + format_duration(change.amount());
}

} // namespace tracer::views
