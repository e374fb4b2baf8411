#include "libmcount/static_exec.h"

#include "libmcount/session.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

namespace tracer::runtime {
namespace {

bool has_symbol_table(long file, const ElfW(Ehdr) & header) {
  ElfW(Shdr) section;
  if (failed(syscall(SYS_lseek, file, header.e_shoff, SEEK_SET))) return false;
  for (uint32_t i = 0;
       i < header.e_shnum && syscall(SYS_read, file, &section, sizeof section) == sizeof section; i++)
    if (section.sh_type == SHT_SYMTAB) return true;
  return false;
}

/// The kernel gives a traced program no new privileges.
bool gives_privileges(long file) {
  struct statx status = {};
  return failed(syscall(SYS_statx, file, "", AT_EMPTY_PATH, STATX_MODE, &status)) ||
         status.stx_mode & (S_ISUID | S_ISGID) ||
         syscall(SYS_fgetxattr, file, "security.capability", nullptr, 0) > 0;
}

/// Linkers put PT_INTERP before the first PT_LOAD.
bool is_static_with_symbols(long file) {
  struct {
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[4];
  } start;
  if (syscall(SYS_read, file, &start, sizeof start) != sizeof start ||
      __builtin_memcmp(start.header.e_ident, ELFMAG, SELFMAG) != 0 ||
      start.header.e_phoff != sizeof start.header)
    return false;
  for (const ElfW(Phdr) & segment : start.segments) {
    if (segment.p_type == PT_INTERP) break;
    if (segment.p_type == PT_LOAD) return has_symbol_table(file, start.header) && !gives_privileges(file);
  }
  return false;
}

bool needs_following(const char* path) {
  // To open a device or a FIFO has effects, but such a file can't be run either.
  if (syscall(SYS_faccessat, AT_FDCWD, path, 1) != 0) return false;
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (failed(file)) return false;
  const bool is_static = is_static_with_symbols(file);
  syscall(SYS_close, file);
  return is_static;
}

} // namespace

StaticExec::StaticExec(const char* path) {
  if (!session || has_stopped() || !session->follows_exec || !path || !needs_following(path)) return;
  const Uninterrupted uninterrupted;
  const abi::TaskIds ids = identify_thread(current_pid());
  abi::ExecRequest& request = session->exec_request;
  while (!swap_shared(request.state, abi::ExecRequest::idle, abi::ExecRequest::being_written))
    if (const uint32_t seen = load(request.state);
        seen != abi::ExecRequest::idle && !wait_for_recorder(request.state, seen))
      return;
  request.pid = ids.pid;
  request.tid = ids.tid;
  publish(request.state, uint32_t{abi::ExecRequest::asked});
  ring_doorbell();
  for (uint32_t seen;
       (seen = load(request.state)) == abi::ExecRequest::asked || seen == abi::ExecRequest::taken;)
    if (!wait_for_recorder(request.state, seen)) {
      swap_shared(request.state, abi::ExecRequest::asked, abi::ExecRequest::idle);
      return;
    }
  tid_ = ids.tid;
}

StaticExec::~StaticExec() {
  if (tid_ && load(session->exec_request.tid) == tid_)
    swap_shared(session->exec_request.state, abi::ExecRequest::answered, abi::ExecRequest::returned);
}

} // namespace tracer::runtime
