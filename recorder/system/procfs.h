// What the kernel tells about other processes.
#pragma once

#include "abi/session_socket.h"
#include "binary/elf_file.h"

#include <optional>
#include <string>
#include <vector>

namespace tracer::recorder {

/// One line of /proc/PID/maps.
struct Mapping {
  binary::AddressRange addresses;
  uint64_t file_offset = 0;
  std::string device;
  uint64_t inode = 0;
  bool is_writable = false;
  bool is_executable = false;
  bool is_deleted = false;
  std::string path;
};

/// Those with a file, sorted by address. Empty if the process is gone or closed to us.
std::vector<Mapping> read_mappings(uint32_t pid);
/// Also those without.
std::vector<Mapping> read_all_mappings(uint32_t pid);

/// The same for the text of such a file.
std::vector<Mapping> parse_mappings(std::string_view text);

bool has_memory(uint32_t tid);
/// /proc/PID has no memory or files once the main thread has exited, but those of the other threads do.
uint32_t live_thread_of(uint32_t pid);

/// The lines of /proc/PID/status, for a process or a thread. It has none once that is gone.
class ProcessStatus {
public:
  explicit ProcessStatus(uint32_t tid);

  std::string_view text(std::string_view name) const;
  /// The last one on the line.
  std::optional<uint32_t> number(std::string_view name) const;
  /// A mask of signals or capabilities.
  uint64_t bits(std::string_view name) const;

private:
  std::string lines_;
};

/// A path that still opens the file, though it may have been deleted or replaced.
std::string path_to_open(uint32_t pid, const Mapping& mapping);

/// Also true until a dead process has been reaped.
bool thread_exists(uint32_t pid, uint32_t tid);

/// Whether it is such a dead process. This takes far longer.
bool is_zombie(uint32_t pid);

/// The thread of `pid` whose id in its own PID namespace is `inner_tid`. Zeros if there is none.
abi::TaskIds find_task(uint32_t pid, uint32_t inner_tid);

std::optional<std::string> read_thread_name(uint32_t pid, uint32_t tid);

/// The processes in /proc, or the threads in /proc/PID/task.
std::vector<uint32_t> numbered_entries(const std::string& folder);

} // namespace tracer::recorder
