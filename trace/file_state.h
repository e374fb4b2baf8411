// What can be told of a trace file without reading it through: what it holds, and whether it is being
// written.
//
// A recorder shows the latter with record locks far past the file's end, which go when it does. One byte says
// that it is writing. Another, whose place is a pid, says that it will finish when that process has ended.
#pragma once

#include "utils/file.h"

namespace tracer::trace {

enum class Contents { nothing, trace_without_events, trace, other };

/// `fd` is a regular file that is open for reading.
Contents examine_contents(int fd);

/// These last until the process closes any descriptor for the file, and a child doesn't inherit them.
void mark_as_being_written(int fd);
/// Zero takes the mark away.
void mark_as_ending_with(int fd, uint32_t pid);
void remove_marks(int fd);

/// The pid of the other process that is writing it. Zero if that is in another PID namespace.
std::optional<int> find_recorder(int fd);

/// Opens for reading. If the program has ended and its recorder hasn't, it first waits for that. Fails as
/// `try_open_file` does.
Fd try_open_when_finished(const std::string& path);

/// Whether `path` leads to this open file.
bool is_file_at(int fd, const std::string& path);

} // namespace tracer::trace
