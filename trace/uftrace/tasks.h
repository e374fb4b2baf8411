// Who ran what, and where it was in memory: task.txt and the maps.
#pragma once

#include "trace/uftrace/symbols.h"

#include <set>

namespace tracer::trace::uftrace {

struct Mapping {
  uint64_t start = 0;
  uint64_t size = 0;
  const SymbolTable* module = nullptr;
  uint64_t opened_at = 0; ///< Zero unless it came from dlopen.
};

/// One run of a program, from an exec on. Children that it forks share it. uftrace calls this a session.
struct Image {
  std::string program;
  std::vector<Mapping> mappings;

  /// Null if nothing was there.
  const Mapping* find(uint64_t address, uint64_t time) const;
};

struct Process {
  uint32_t parent_pid = 0; ///< Zero unless it was forked by a traced process.
  uint64_t forked_at = 0;
  std::map<uint64_t, const Image*> images; ///< By the time that each starts. The first starts at zero.

  const Image& image_at(uint64_t time) const { return *std::prev(images.upper_bound(time))->second; }
};

struct Task {
  uint32_t tid;
  uint32_t pid;
};

class Tasks {
public:
  /// Fails if the folder names no task.
  explicit Tasks(const Folder& folder);
  Tasks(const Tasks&) = delete;
  Tasks& operator=(const Tasks&) = delete;

  /// In the order that they started.
  const std::vector<Task>& all() const { return tasks_; }
  const Process& process_of(const Task& task) const { return processes_.at(task.pid); }
  uint64_t start_time() const { return start_time_; }

private:
  void read_line(std::string_view line);
  void add_image(std::string_view line, uint32_t pid, uint64_t time);
  void add_task(uint32_t tid, uint32_t pid);
  const SymbolTable& module(std::string_view path, std::string_view build_id);

  const Folder& folder_;
  std::map<std::pair<std::string, std::string>, SymbolTable> modules_; ///< By file name and build id.
  std::map<std::string, Image, std::less<>> images_;                   ///< By uftrace's id.
  std::map<uint32_t, Process> processes_;
  std::set<uint32_t> tids_;
  std::vector<Task> tasks_;
  uint64_t start_time_ = 0;
};

/// What starts as `12.000000345` or `12.5` does, in nanoseconds.
uint64_t parse_seconds(std::string_view text);

} // namespace tracer::trace::uftrace
