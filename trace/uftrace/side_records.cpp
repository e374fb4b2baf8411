#include "trace/uftrace/side_records.h"

#include "trace/format.h"
#include "trace/uftrace/kernel_files.h"
#include "trace/uftrace/tasks.h"
#include "utils/text.h"

namespace tracer::trace::uftrace {
namespace {

/// Lines are `SECONDS MESSAGE`, or comments.
void read_messages(const Folder& folder, uint32_t tid, SideRecords& records) {
  const std::string file = folder.text("extern.dat");
  for (std::string_view text = file; !text.empty();) {
    const std::string_view line = trim(take_until(text, '\n'));
    if (line.empty() || line.starts_with('#')) continue;
    const uint64_t time = parse_seconds(line);
    const std::string_view message = trim(line.substr(std::min(line.find_first_of(" \t"), line.size())));
    if (time == 0 || time >= format::max_time)
      records.damaged_messages++;
    else
      records.add_event(tid, time, {"external-data", std::string(message)});
  }
}

} // namespace

SideRecords read_side_records(const Folder& folder, uint32_t first_tid) {
  SideRecords records;
  read_kernel_files(folder, records);
  read_messages(folder, first_tid, records);
  for (auto& [tid, list] : records.by_tid) std::ranges::stable_sort(list, {}, &SideRecord::time);
  return records;
}

} // namespace tracer::trace::uftrace
