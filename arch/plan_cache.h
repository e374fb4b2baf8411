// Keeps the slow part of planning a large module between recordings.
//
// An entry is found by all that went into it: the file's loaded bytes, sections and symbols, and this very
// build of tracer. A build id would not do, since tools change code and leave that. No entry holds code, only
// addresses, recipes and refusals, so the bytes of a patch always come from the file itself.
#pragma once

#include "arch/backend.h"
#include "arch/common/verdict.h"
#include "utils/disk_cache.h"

namespace tracer::arch {

class PlanCache {
public:
  /// Keeps nothing.
  PlanCache() : PlanCache("") {}
  explicit PlanCache(std::string folder);

  struct Scan {
    std::vector<HookSite> sites;       ///< `all_hook_sites`
    std::vector<uint64_t> stack_jumps; ///< In the functions of those: see arch/common/stack_jumps.h.
  };
  Scan scan(const binary::ElfFile& file) const;

  /// For each of some functions, in order.
  using Verdicts = std::vector<Verdict>;
  /// An empty key stands for what isn't worth keeping.
  std::string key_of(const binary::ElfFile& file, std::span<const uint64_t> functions) const;
  std::optional<Verdicts> find_verdicts(const std::string& key, size_t count) const;
  void keep_verdicts(const std::string& key, const Verdicts& verdicts) const;

private:
  bool is_on_;
  DiskCache entries_;
};

} // namespace tracer::arch
