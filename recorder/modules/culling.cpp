#include "recorder/modules/culling.h"

#include "arch/silence.h"

#include <utility>

namespace tracer::recorder {
namespace {

/// -finstrument-functions has a second hook, for the exit. A function that reads its callers' return
/// addresses needs its hook for that.
bool can_be_culled(const Edge& edge) {
  return edge.callers_read == 0 &&
         !(edge.flags & (uint32_t{undefined} | abi::cyg_enter | abi::cyg_leave | abi::cyg_leave_by_jump));
}

} // namespace

bool HookRemover::has_new_work() {
  // A module that is loaded again has its hooks again.
  if (std::exchange(revivals_seen_, space_.revival_count()) != space_.revival_count()) seen_.edges = 0;
  return policy_.has_new_work(seen_, space_.edges());
}

std::optional<arch::CodeWrite> HookRemover::write_that_removes_hook(size_t edge) const {
  constexpr uint64_t longest_call = 8;
  const auto [loaded, site] = space_.site_of(edge);
  if (!loaded) return std::nullopt;
  const PatchJournal::Area* area = space_.journal().area_at(site);
  const Bytes code = area ? Bytes(area->code).first(static_cast<size_t>(site - area->address))
                          : loaded->module->file().bytes_at(site - loaded->bias - longest_call, longest_call);
  return arch::silence_hook(machine_, site, code.last(std::min<size_t>(code.size(), longest_call)));
}

void HookRemover::order_patches(Answer& answer, uint64_t now) {
  for (size_t number = 1; number < space_.edges().size(); number++) {
    Edge& edge = space_.edges()[number];
    if (!policy_.is_selected(edge.function) || !can_be_culled(edge)) continue;
    const auto write = write_that_removes_hook(number);
    if (!write) continue;
    edge.flags |= culled;
    // Edges from several callers share a hook.
    const arch::CodeWrite* earlier = space_.journal().write_at(write->address);
    if (earlier && earlier->replacement == write->replacement) continue;
    answer.patch({*write}, space_.journal());
    policy_.note_culled(edge.function, now);
  }
}

} // namespace tracer::recorder
