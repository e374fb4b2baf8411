#include "recorder/modules/patch_session.h"

#include <algorithm>
#include <utility>

namespace tracer::recorder {

bool PatchSession::expects_report() const {
  if (state_ == State::idle) return !std::ranges::all_of(space_.modules(), &LoadedModule::is_planned);
  return state_ != State::stopped;
}

void PatchSession::start_next_module(RuntimeEntries entries) {
  if (state_ != State::idle || !answer_.empty()) return;
  for (LoadedModule& loaded : space_.modules()) {
    if (std::exchange(loaded.is_planned, true)) continue;
    plan_ = planner_.patches().plan(*loaded.module, space_, !entries.injected_at || loaded.has_cyg_hooks);
    if (entries.injected_at) {
      DetourPolicy::add_detours_for_injected(*plan_, loaded);
      planner_.stand_ins().add_detours(*plan_, loaded, space_, entries);
      if (entries.is_attached) planner_.stand_ins().order_parting_slots(answer_, loaded, entries);
    } else if (entries.detour_handler != 0 && !planner_.detours().add_detours(*plan_, loaded, space_)) {
      answer_.add(abi::OrderKind::distrust_pages);
    }
    planner_.events().add_probes(*loaded.module, *plan_);
    if (plan_->empty()) continue;
    state_ = State::mapping;
    current_ = loaded;
    entries_ = entries;
    const std::vector<uint8_t> sample = plan_->sample_area();
    const abi::AreaRequest request{sample.size(), plan_->max_distance(),
                                   entries.is_attached ? std::hash<std::string_view>()(as_text(sample)) : 0};
    return answer_.add(abi::OrderKind::map_area,
                       {plan_->anchor().begin + loaded.bias, plan_->anchor().end + loaded.bias},
                       {reinterpret_cast<const uint8_t*>(&request), sizeof request});
  }
}

void PatchSession::take_report(const abi::Message::Report& report) {
  const bool has_module = state_ == State::mapping || state_ == State::writing;
  const std::string name(has_module ? current_.module->file_name() : "");
  if (report.failed_writes)
    omissions_.add({"patches", report.failed_writes, name,
                    "the code can't be written to, or differs from its file", ""});
  switch (state_) {
  case State::mapping:
    state_ = State::idle;
    if (!report.area)
      omissions_.add({"modules' patches", 1, name, "there is no free memory near it", ""});
    else if (LoadedModule* loaded = current_module())
      order_writes(*loaded, report.area);
    plan_.reset();
    break;
  case State::writing:
    if (answer_.empty()) state_ = State::idle;
    break;
  case State::idle:
  case State::stopped: break;
  }
}

void PatchSession::stop() {
  state_ = State::stopped;
  plan_.reset();
}

/// Null if it has gone, which takes a message out of turn.
LoadedModule* PatchSession::current_module() {
  const auto loaded = std::ranges::find(space_.modules(), current_);
  return loaded == space_.modules().end() ? nullptr : &*loaded;
}

void PatchSession::order_writes(LoadedModule& loaded, uint64_t area) {
  arch::Patches patches = plan_->emit(loaded.bias, area, entries_.hook, entries_.detour_handler);
  std::vector<abi::Site> sites;
  sites.reserve(patches.sites.size());
  for (const arch::ThunkSite& site : patches.sites) {
    if (site.probe_distance) {
      sites.push_back({site.address, site.recipe, site.probe_distance, {.flags = abi::SiteActions::sdt}});
      continue;
    }
    sites.push_back({site.address, site.recipe, planner_.values().program_flag(*loaded.module, site),
                     space_.actions_of(*loaded.module, site)});
    if (space_.lock_function(*loaded.module, site)) watch_as_lock(sites.back());
  }
  loaded.area = {area, area + patches.area.size()};
  loaded.thunks = std::make_shared<const std::vector<arch::ThunkSite>>(std::move(patches.sites));
  answer_.add_sites(sites);
  planner_.values().order_ahead(answer_, space_, sites);
  answer_.fill_area(area, std::move(patches.area), space_.journal());
  if (entries_.injected_at) StandIns::order_originals(answer_, loaded, space_, patches);
  answer_.patch(std::move(patches.writes), space_.journal());
  if (entries_.is_attached) StandIns::order_lasting_detours(answer_, loaded);
  state_ = State::writing;
}

} // namespace tracer::recorder
