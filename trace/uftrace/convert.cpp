#include "trace/uftrace/convert.h"

#include "trace/uftrace/thread_converter.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/units.h"

#include <fmt/format.h>

#include <ctime>
#include <sstream>
#include <sys/wait.h>

namespace tracer::trace::uftrace {
namespace {

/// The date is in local time, with no zone.
uint64_t parse_date(std::string_view text) {
  tm parts = {};
  if (!strptime(std::string(text).c_str(), "%a %b %d %H:%M:%S %Y", &parts)) return 0;
  parts.tm_isdst = -1;
  return static_cast<uint64_t>(std::max<time_t>(mktime(&parts), 0)) * 1'000'000'000;
}

void write_session(const Folder& folder, uint64_t start_time, Writer& writer) {
  const auto fact = [&](std::string_view key) { return std::string(folder.fact(key)); };
  std::string_view version = folder.fact("uftrace_version:");
  Session session;
  session.command_line = {fact("exename:")};
  session.host_name = fact("osinfo:hostname=");
  session.kernel = fact("osinfo:kernel=");
  session.start_wall_time = parse_date(fact("record_date:"));
  session.start_time = start_time;
  session.tool_version = fmt::format("uftrace {}", take_until(version, ' '));
  writer.write(session);
  writer.write(Property{"recorded with", fact("cmdline:")});
  writer.write(Property{"cpu info", fact("cpuinfo:desc=")});
  writer.write(Property{"number of cpus", fact("cpuinfo:nr_cpus=")});
  writer.write(Property{"memory info", fact("meminfo:")});
  writer.write(Property{"system load", fact("loadinfo:")});
  writer.write(Property{"distro", fact("osinfo:distro=")});
  constexpr size_t longest_note = 64 << 10;
  const std::string note = folder.open("note.txt")->read(0, longest_note);
  for (std::string_view rest = note; !rest.empty();)
    writer.write(Property{"note", std::string(take_until(rest, '\n'))});
}

SessionEnd session_end(const Folder& folder, uint64_t start_time) {
  const auto status = static_cast<int>(leading_number(folder.fact("exit_status:")).value_or(0));
  return {.exit_status = static_cast<uint32_t>(WEXITSTATUS(status)),
          .signal = static_cast<uint32_t>(WTERMSIG(status)),
          .time = start_time + parse_seconds(folder.fact("elapsed_time:"))};
}

std::vector<LeftOut> list_left_out(const Skipped& skipped, const SideRecords& side) {
  constexpr const char* use_uftrace = "uftrace itself shows them";
  constexpr const char* record_again = "record the program again";
  std::vector<LeftOut> all = {
      {"records", skipped.lost_records, "", "uftrace lost them while recording", record_again},
      {"events", skipped.events, "", "they are of an unknown kind, or damaged", use_uftrace},
      {"values", skipped.values, "", "their types can't be worked out from the folder", use_uftrace},
      {"exits", skipped.stray_exits, "", "uftrace recorded no entries for them", record_again},
      {"the kernel's records", side.lost_kernel_records, "", "its buffer was full",
       "record again with a larger --kernel-buffer"},
      {"the kernel's events", side.unknown_kernel_events, "", "kernel_header lacks their formats",
       "record them with `tracer record -E`"},
      {"the ends of the kernel's files", side.damaged_kernel_files, "",
       "they or kernel_header are damaged or cut short", record_again},
      {"lines", side.damaged_messages, "extern.dat", "they don't start with a time",
       "write each as `SECONDS.FRACTION MESSAGE`"}};
  for (const auto& [file, bytes] : skipped.damaged_bytes)
    all.push_back({"bytes", bytes, file, "the file is damaged or cut short", record_again});
  std::erase_if(all, [](const LeftOut& item) { return item.count == 0; });
  return all;
}

/// `text` is that of default.opts, such as `-t 1ms`. Of two values for an option, the last holds.
SavedFilters parse_saved_filters(std::string_view text) {
  SavedFilters saved;
  std::istringstream words{std::string(text)};
  for (std::string option, value; words >> option;) {
    if (option != "-t" && option != "-D") fail("it has an option other than -t and -D");
    if (!(words >> value)) fail("{} has no value", option);
    if (option == "-t")
      saved.min_duration = parse_duration(value);
    else
      saved.depth = static_cast<uint32_t>(std::clamp<uint64_t>(parse_count(value), 1, UINT32_MAX));
  }
  return saved;
}

SavedFilters read_saved_filters(const Folder& folder, std::vector<std::string>& problems) try {
  constexpr size_t longest = 4 << 10;
  const auto file = folder.open("default.opts");
  if (file->size() > longest) fail("it is over {}", format_size(longest));
  return parse_saved_filters(file->read(0, longest));
} catch (const Error& error) {
  problems.push_back(fmt::format("skipped default.opts: {}", error.what()));
  return {};
}

/// Returns the problems.
std::vector<std::string> write_trace(const Folder& folder, Writer& writer) {
  Workspace workspace(folder, writer);
  write_session(folder, workspace.tasks.start_time(), writer);
  for (const Task& task : workspace.tasks.all()) convert_thread(workspace, task);
  std::vector<std::string> problems;
  for (const LeftOut& item : list_left_out(workspace.skipped, workspace.side)) {
    writer.write(item);
    problems.push_back(fmt::format("skipped {}{}{} ({}): {}; {}", item.kind,
                                   item.subject.empty() ? "" : " of ", item.subject, format_count(item.count),
                                   item.cause, item.cure));
  }
  writer.finish(session_end(folder, workspace.tasks.start_time()));
  return problems;
}

} // namespace

Conversion convert(const std::string& path) {
  const Folder folder(path);
  std::vector<std::string> problems;
  const auto fill = [&](int fd) {
    Writer writer(
        [fd](std::string_view bytes) { write_all(fd, bytes, "a temporary file in $TMPDIR or /tmp"); });
    problems = write_trace(folder, writer);
  };
  auto trace = temporary_input(fill, path);
  const SavedFilters saved = read_saved_filters(folder, problems);
  return {std::move(trace), "uftrace, version 4", folder.size(), std::move(problems), saved};
}

} // namespace tracer::trace::uftrace
