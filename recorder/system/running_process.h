// A process that we are to attach to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracer::recorder {

struct RunningProcess {
  uint32_t pid = 0;
  std::string path;         ///< Of its program, as its mappings have it.
  std::string program_file; ///< A path that opens that.
  std::vector<std::string> words;
};

/// Takes the id of any of its threads. Fails with the cause and the cure.
RunningProcess find_process(uint32_t tid);

/// For a thread that ptrace wouldn't seize, or whose files in /proc are closed to us.
std::string explain_refusal(uint32_t tid, int error);

} // namespace tracer::recorder
