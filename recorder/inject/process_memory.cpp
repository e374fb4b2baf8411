#include "recorder/inject/process_memory.h"

#include "utils/error.h"

#include <fcntl.h>
#include <unistd.h>

namespace tracer::recorder {

ProcessMemory::ProcessMemory(uint32_t tid) : file_(open_file(fmt::format("/proc/{}/mem", tid), O_RDWR)) {}

std::string ProcessMemory::read_some(uint64_t address, size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t count = pread(file_.get(), bytes.data(), size, static_cast<off_t>(address));
  bytes.resize(count < 0 ? 0 : static_cast<size_t>(count));
  return bytes;
}

bool ProcessMemory::try_write(uint64_t address, std::string_view bytes) const {
  return pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
         static_cast<ssize_t>(bytes.size());
}

void ProcessMemory::write(uint64_t address, std::string_view bytes) const {
  if (!try_write(address, bytes))
    fail(
        "its memory at {:#x} can't be written. If the kernel was started with proc_mem.force_override=never, "
        "use =ptrace",
        address);
}

} // namespace tracer::recorder
