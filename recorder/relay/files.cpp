#include "recorder/relay/files.h"

#include "utils/error.h"
#include "utils/process.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

namespace tracer::recorder::remote {
namespace {

/// Linkers put the note in the first page, so that core dumps have it.
std::string build_id_in(std::string_view first_page) {
  constexpr std::string_view type_and_name("\3\0\0\0GNU\0", 8);
  const size_t at = first_page.find(type_and_name);
  if (at == std::string_view::npos || at < sizeof(uint32_t)) return "";
  const uint32_t size = ByteReader(as_bytes(first_page.substr(at - sizeof size))).u32();
  std::string id;
  for (const uint8_t byte : first_page.substr(at + type_and_name.size(), size))
    id += fmt::format("{:02x}", byte);
  return id;
}

FileFacts describe_file(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || access(path.c_str(), R_OK) != 0)
    return {path, 0, 0, "", false};
  const std::string first_page = read_piece(try_open_file(path, O_RDONLY), 0, 4096);
  return {path, static_cast<uint64_t>(status.st_size),
          int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec, build_id_in(first_page),
          first_page.starts_with(ELFMAG)};
}

} // namespace

FileFacts find_program(const std::string& name) {
  const std::string path = name.find('/') == std::string::npos ? find_in_path(name).value_or("") : name;
  char resolved[PATH_MAX];
  if (!realpath(path.c_str(), resolved))
    throw Error(
        fmt::format("there is no program {}. Check the path, or leave out the colon to copy it from here",
                    name),
        not_found_status);
  return describe_file(resolved);
}

FoundProcess describe_process(uint32_t pid) {
  const RunningProcess process = find_process(pid);
  return {process, describe_file(process.program_file)};
}

std::vector<MappedCode> describe_mappings(uint32_t pid, const SharedMemory& memory) {
  std::vector<MappedCode> code;
  for (const Mapping& mapping : read_mappings(pid))
    code.push_back({mapping, mapping.is_executable ? describe_file(path_to_open(pid, mapping)) : FileFacts(),
                    memory.is_session(mapping)});
  return code;
}

std::string read_piece(const Fd& file, uint64_t offset, size_t size) {
  std::string piece(size, '\0');
  piece.resize(std::max<ssize_t>(pread(file.get(), piece.data(), size, static_cast<off_t>(offset)), 0));
  return piece;
}

} // namespace tracer::recorder::remote
