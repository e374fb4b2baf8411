#include "recorder/modules/culling.h"

#include "arch/silence.h"
#include "recorder/control/steering.h"

namespace tracer::recorder {
namespace {

/// Up to eight bytes of what the process runs before `site`.
Bytes code_before(uint64_t site, AddressSpace& space) {
  constexpr uint64_t size = 8;
  for (const LoadedModule& loaded : space.modules()) {
    if (loaded.area.contains(site)) {
      const Bytes code = Bytes(*loaded.area_code).first(static_cast<size_t>(site - loaded.area.begin));
      return code.last(std::min<size_t>(code.size(), size));
    }
    if (loaded.addresses.contains(site))
      return loaded.module->file().bytes_at(site - loaded.bias - size, size);
  }
  return {};
}

/// -finstrument-functions has a second hook, for the exit.
bool can_be_culled(const Edge& edge) {
  return !(edge.flags & (uint32_t{undefined} | abi::cyg_enter | abi::cyg_leave | abi::cyg_leave_by_jump));
}

} // namespace

bool Culling::has_new_work(const Context& context, AddressSpace& space) {
  const Culler* culler = context.steering->culler();
  if (!culler) return false;
  const auto new_edges = std::span(space.edges()).subspan(std::exchange(edges_seen_, space.edges().size()));
  return std::exchange(functions_seen_, culler->condemned_count()) != culler->condemned_count() ||
         std::ranges::any_of(new_edges,
                             [&](const Edge& edge) { return culler->is_condemned(edge.function); });
}

void Culling::order_patches(Context& context, AddressSpace& space, Answer& answer) {
  Culler* culler = context.steering->culler();
  for (size_t number = 1; culler && number < space.edges().size(); number++) {
    const Edge& edge = space.edges()[number];
    if (!culler->is_condemned(edge.function) || !can_be_culled(edge)) continue;
    const uint64_t site = space.take_site(number);
    const auto write =
        site ? arch::silence_hook(context.machine, site, code_before(site, space)) : std::nullopt;
    if (!write) continue;
    context.misses_calls = true;
    answer.patch({&*write, 1});
    if (culler->note_culled(edge.function))
      context.writer.write(trace::Culled{edge.function, context.host.now()});
  }
}

} // namespace tracer::recorder
