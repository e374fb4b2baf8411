#include "cmds/report/locks.h"

#include "cmds/cli/command.h"
#include "views/text/lock_report.h"

namespace tracer::cmds {

void report_locks(const ReportOptions& options, const Display& display) {
  const char* const refused = options.fields || !options.averaged.empty()              ? "a choice of columns"
                              : options.sort_keys                                      ? "-s"
                              : options.grouping != analysis::Grouping::function       ? "--by"
                              : !options.other_path.empty() || !options.limits.empty() ? "--diff"
                              : options.reading.view.follows_futures                   ? "--async"
                              : options.reading.view.compensate                        ? "--compensate"
                                                                                       : nullptr;
  if (refused)
    throw cli::UsageError(
        fmt::format("--locks has a table of its own, and can't be combined with {}", refused));
  const auto view = open_trace(options.reading);
  view->require_times("--locks");
  const std::vector<analysis::LockRow> rows = analysis::gather_lock_statistics(*view);
  Pager pager(display);
  views::print_lock_report(*view, rows, options.format, pager.out(), pager.color());
  if (options.format == views::TableFormat::text) views::print_deadlocks(*view, pager.out());
  pager.finish();
  print_warnings(*view);
}

} // namespace tracer::cmds
