#include "recorder/system/procfs.h"

#include "utils/error.h"
#include "utils/file.h"
#include "utils/text.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <filesystem>

namespace tracer::recorder {
namespace {

std::optional<Mapping> parse_mapping(const std::string& line) {
  Mapping mapping;
  char permissions[5] = {};
  char device[16] = {};
  int path_start = 0;
  if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %15s %" SCNu64 " %n",
                  &mapping.addresses.begin, &mapping.addresses.end, permissions, &mapping.file_offset, device,
                  &mapping.inode, &path_start) != 6 ||
      line[path_start] != '/')
    return std::nullopt;
  mapping.device = device;
  mapping.is_writable = permissions[1] == 'w';
  mapping.is_executable = permissions[2] == 'x';
  mapping.path = line.substr(path_start);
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

/// /proc/PID has no memory or files once the main thread has exited, but those of the other threads do.
std::string folder_of_live_thread(uint32_t pid) {
  std::string main_folder = fmt::format("/proc/{}", pid);
  const auto has_memory = [](const std::string& folder) {
    return access((folder + "/exe").c_str(), F_OK) == 0;
  };
  if (has_memory(main_folder)) return main_folder;
  for (const uint32_t tid : numbered_entries(main_folder + "/task"))
    if (std::string folder = fmt::format("/proc/{}", tid); has_memory(folder)) return folder;
  return main_folder;
}

/// The last number on that line of a status file.
std::optional<uint32_t> status_field(const std::string& status, std::string_view name) {
  const size_t line = status.find(fmt::format("\n{}:", name));
  if (line == std::string::npos) return std::nullopt;
  return std::strtoul(status.c_str() + status.rfind('\t', status.find('\n', line + 1)) + 1, nullptr, 10);
}

} // namespace

std::vector<Mapping> read_mappings(uint32_t pid) {
  return parse_mappings(try_read_file(folder_of_live_thread(pid) + "/maps").value_or(""));
}

std::vector<Mapping> parse_mappings(std::string_view text) {
  std::vector<Mapping> mappings;
  for (const std::string_view line : split(text, '\n'))
    if (auto mapping = parse_mapping(std::string(line))) mappings.push_back(std::move(*mapping));
  return mappings;
}

std::string path_to_open(uint32_t pid, const Mapping& mapping) {
  if (!mapping.is_deleted && has_inode(mapping.path, mapping.inode)) return mapping.path;
  const std::string folder = folder_of_live_thread(pid);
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
  // An overlay file system may show another inode than the mapping's.
  return mapping.is_deleted ? "" : mapping.path;
}

bool thread_exists(uint32_t pid, uint32_t tid) {
  return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno == EPERM;
}

/// A main thread that has exited before the others is shown as a zombie too.
bool is_zombie(uint32_t pid) {
  if (access(fmt::format("/proc/{}/exe", pid).c_str(), F_OK) == 0) return false;
  const std::string status = try_read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  return status.find("\nState:\tZ") != std::string::npos && status_field(status, "Threads") == 1;
}

abi::TaskIds find_task(uint32_t pid, uint32_t inner_tid) {
  const std::vector<uint32_t> tids = numbered_entries(fmt::format("/proc/{}/task", pid));
  // The one that asks is most likely the newest.
  for (auto tid = tids.rbegin(); tid != tids.rend(); ++tid) {
    const std::string status = try_read_file(fmt::format("/proc/{}/task/{}/status", pid, *tid)).value_or("");
    if (status_field(status, "NSpid").value_or(*tid) == inner_tid)
      return {pid, *tid, status_field(status, "PPid").value_or(0)};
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
