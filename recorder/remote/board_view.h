// A board as the planner sees it: its processes' mappings, and copies of their files.
#pragma once

#include "recorder/remote/remote_program.h"

namespace tracer::recorder::remote {

/// Its memory is the desk's own, and only lends channels to the planner.
class BoardView final : public LocalHost {
public:
  explicit BoardView(Deployment& deployment) : deployment_(deployment) {}

  HostFacts facts() override { return board_.host_facts(); }
  std::vector<Mapping> read_mappings(uint32_t pid) override;
  std::string path_to_open(uint32_t pid, const Mapping& mapping) override;

private:
  Deployment& deployment_;
  Board& board_ = deployment_.board;
  std::map<std::pair<std::string, uint64_t>, FileFacts> files_; ///< By device and inode.
};

} // namespace tracer::recorder::remote
