#include "recorder/system/procfs.h"

#include "utils/error.h"
#include "utils/file.h"
#include "utils/scanning.h"
#include "utils/text.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace tracer::recorder {
namespace {

/// Not by `sscanf`, which would be a quarter of what each `dlopen` waits for.
std::optional<Mapping> parse_mapping(std::string_view line) {
  const auto begin = leading_number(take_until(line, '-'), 16);
  const auto end = leading_number(take_until(line, ' '), 16);
  const std::string_view permissions = take_until(line, ' ');
  const auto file_offset = leading_number(take_until(line, ' '), 16);
  const std::string_view device = take_until(line, ' ');
  const auto inode = leading_number(take_until(line, ' '));
  if (!begin || !end || permissions.size() < 3 || !file_offset || !inode) return std::nullopt;
  Mapping mapping;
  mapping.addresses = {*begin, *end};
  mapping.file_offset = *file_offset;
  mapping.device = device;
  mapping.inode = *inode;
  mapping.is_writable = permissions[1] == 'w';
  mapping.is_executable = permissions[2] == 'x';
  mapping.path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
  constexpr std::string_view deleted = " (deleted)";
  mapping.is_deleted = mapping.path.ends_with(deleted) && !is_regular_file(mapping.path);
  if (mapping.is_deleted) mapping.path.resize(mapping.path.size() - deleted.size());
  constexpr std::string_view escaped_newline = "\\012";
  for (size_t at = 0; (at = mapping.path.find(escaped_newline, at)) != std::string::npos;)
    mapping.path.replace(at, escaped_newline.size(), "\n");
  return mapping;
}

bool has_inode(const std::string& path, uint64_t inode) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && status.st_ino == inode;
}

std::vector<Mapping> parse_lines(std::string_view text, bool wants_all) {
  std::vector<Mapping> mappings;
  for (const std::string_view line : split(text, '\n'))
    if (auto mapping = parse_mapping(line); mapping && (wants_all || mapping->path.starts_with('/')))
      mappings.push_back(std::move(*mapping));
  return mappings;
}

std::string read_maps(uint32_t pid) {
  return try_read_file(fmt::format("/proc/{}/maps", live_thread_of(pid))).value_or("");
}

} // namespace

bool has_memory(uint32_t tid) { return access(fmt::format("/proc/{}/exe", tid).c_str(), F_OK) == 0; }

uint32_t live_thread_of(uint32_t pid) {
  if (has_memory(pid)) return pid;
  for (const uint32_t tid : numbered_entries(fmt::format("/proc/{}/task", pid)))
    if (has_memory(tid)) return tid;
  return pid;
}

ProcessStatus::ProcessStatus(uint32_t tid)
    : lines_(try_read_file(fmt::format("/proc/{}/status", tid)).value_or("")) {}

std::string_view ProcessStatus::text(std::string_view name) const {
  const size_t line = lines_.find(fmt::format("\n{}:\t", name));
  if (line == std::string::npos) return {};
  const std::string_view rest = std::string_view(lines_).substr(line + name.size() + 3);
  return rest.substr(0, rest.find('\n'));
}

std::optional<uint32_t> ProcessStatus::number(std::string_view name) const {
  const std::string_view line = text(name);
  if (line.empty()) return std::nullopt;
  return std::strtoul(std::string(line.substr(line.rfind('\t') + 1)).c_str(), nullptr, 10);
}

uint64_t ProcessStatus::bits(std::string_view name) const {
  return std::strtoull(std::string(text(name)).c_str(), nullptr, 16);
}

std::vector<Mapping> read_mappings(uint32_t pid) { return parse_lines(read_maps(pid), false); }
std::vector<Mapping> read_all_mappings(uint32_t pid) { return parse_lines(read_maps(pid), true); }
std::vector<Mapping> parse_mappings(std::string_view text) { return parse_lines(text, false); }

std::string path_to_open(uint32_t pid, const Mapping& mapping) {
  if (!mapping.is_deleted && has_inode(mapping.path, mapping.inode)) return mapping.path;
  const std::string folder = fmt::format("/proc/{}", live_thread_of(pid));
  for (const std::string& path :
       {folder + "/exe", folder + "/root" + mapping.path,
        fmt::format("{}/map_files/{:x}-{:x}", folder, mapping.addresses.begin, mapping.addresses.end)})
    if (has_inode(path, mapping.inode)) return path;
  // Only root may use map_files, but a memfd or a deleted file that is being loaded is usually still open.
  for (const uint32_t number : numbered_entries(folder + "/fd")) {
    std::string path = fmt::format("{}/fd/{}", folder, number);
    std::error_code ignored;
    if (std::filesystem::read_symlink(path, ignored).string().starts_with(mapping.path) &&
        has_inode(path, mapping.inode))
      return path;
  }
  // An overlay file system may show another inode than the mapping's. In a container, the path isn't ours.
  const std::string in_root = folder + "/root" + mapping.path;
  return mapping.is_deleted ? "" : is_regular_file(in_root) ? in_root : mapping.path;
}

bool thread_exists(uint32_t pid, uint32_t tid) {
  return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno == EPERM;
}

/// A main thread that has exited before the others is shown as a zombie too.
bool is_zombie(uint32_t pid) {
  if (has_memory(pid)) return false;
  const ProcessStatus status(pid);
  return status.text("State").starts_with('Z') && status.number("Threads") == 1U;
}

abi::TaskIds find_task(uint32_t pid, uint32_t inner_tid) {
  const std::vector<uint32_t> tids = numbered_entries(fmt::format("/proc/{}/task", pid));
  // The one that asks is most likely the newest.
  for (auto tid = tids.rbegin(); tid != tids.rend(); ++tid) {
    const ProcessStatus status(*tid);
    if (status.number("NSpid").value_or(*tid) == inner_tid)
      return {pid, *tid, status.number("PPid").value_or(0)};
  }
  return {};
}

std::optional<std::string> read_thread_name(uint32_t pid, uint32_t tid) {
  auto name = try_read_file(fmt::format("/proc/{}/task/{}/comm", pid, tid));
  if (name && name->ends_with('\n')) name->pop_back();
  return name;
}

std::vector<uint32_t> numbered_entries(const std::string& folder) {
  std::vector<uint32_t> numbers;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  while (const dirent* entry = entries ? readdir(entries.get()) : nullptr)
    if (const auto number = static_cast<uint32_t>(std::strtoul(entry->d_name, nullptr, 10)))
      numbers.push_back(number);
  return numbers;
}

} // namespace tracer::recorder
