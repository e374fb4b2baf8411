// A uftrace.data folder holds:
//
//     info              a binary header, then lines of `key:value`
//     task.txt          a line for each program, thread, fork and dlopen
//     sid-ID.map        where each module of one program was mapped
//     MODULE.sym, .dbg  its symbols; its source lines and the types of its arguments
//     events.txt        the names of its SDT probes
//     TID.dat           one thread's entries and exits
//     perf-cpuN.dat     the kernel's records of context switches and thread names
//     kernel-cpuN.dat   the pages of ftrace's buffer, with their formats in kernel_header, and kallsyms
//     extern.dat        the user's own messages, with their times
//     default.opts      the options that its readers start with
//     note.txt          the user's note
#pragma once

#include "trace/input.h"
#include "utils/scanning.h"

#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace tracer::trace::uftrace {

/// Opens only regular files that are directly inside the folder, whatever names the trace asks for.
class Folder {
public:
  /// Fails unless `info` is there, and of a version that we know.
  explicit Folder(std::string path);

  const std::string& path() const { return path_; }
  /// Of all its files.
  uint64_t size() const;
  /// The names of the files that start with `prefix` and aren't empty.
  std::vector<std::string> find(std::string_view prefix) const;
  /// A missing file reads as an empty one.
  std::unique_ptr<Input> open(const std::string& name) const;
  std::string text(const std::string& name) const;

  /// The size of a pointer in the traced program.
  size_t word_size() const { return word_size_; }
  /// The rest of the line of `info` that starts with `key`, such as "exename:". Empty if there is none.
  std::string_view fact(std::string_view key) const;

private:
  void read_info();

  std::string path_;
  std::map<std::string, uint64_t> sizes_;
  std::string facts_;
  size_t word_size_ = 8;
};

} // namespace tracer::trace::uftrace
