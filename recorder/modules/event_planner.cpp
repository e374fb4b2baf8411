#include "recorder/modules/event_planner.h"

#include "binary/other_symbols.h"
#include "binary/sdt_probes.h"
#include "binary/values/variable_kind.h"
#include "recorder/modules/reading_label.h"
#include "trace/select/suggestions.h"
#include "utils/error.h"

#include <bit>

namespace tracer::recorder {
namespace {

/// gcc's C compiler adds a number to the symbol of a static variable in a function.
bool names_variable(std::string_view name, std::string_view symbol) {
  return name == symbol || name == symbol.substr(0, symbol.find('.')) || name == display_name(symbol, 0);
}

/// A program that uses a library's variable may have a copy, which is then the only one in use.
bool has_copy_in_program(std::string_view symbol, const Module& owner, AddressSpace& space) {
  return owner.file().exports_symbol(symbol) && std::ranges::any_of(space.modules(), [&](const auto& loaded) {
           const Module& other = *loaded.module;
           return &other != &owner && other.is_program() && other.file().exports_symbol(symbol);
         });
}

} // namespace

EventPlanner::EventPlanner(const EventOptions& options, select::Syntax syntax, binary::SymbolSearch search,
                           trace::Omissions& omissions)
    : search_(std::move(search)), omissions_(omissions) {
  for (const std::string& pattern : options.probes) probes_.push_back({{pattern, syntax}});
  for (const std::string& name : options.variables) variables_.push_back({name});
}

void EventPlanner::leave_out(const trace::LeftOut& omission) {
  if (left_out_.insert(omission.kind + omission.subject).second) omissions_.add(omission);
}

void EventPlanner::add_probes(const Module& module, arch::PatchPlan& plan) {
  const bool may_have_some = !probes_.empty() && !is_never_patched(module.file_name());
  std::vector<arch::ProbeRequest> requests;
  std::vector<std::string> names;
  for (const binary::SdtProbe& probe :
       may_have_some ? binary::read_sdt_probes(module.file()) : std::vector<binary::SdtProbe>()) {
    probe_names_.insert(probe.name);
    bool is_wanted = false;
    for (ProbeRule& rule : probes_)
      if (rule.pattern.matches(probe.name)) is_wanted = rule.has_matched = true;
    if (!is_wanted) continue;
    std::vector<arch::ProbeArgument> arguments = arch::parse_probe_arguments(probe.arguments, module.file());
    std::vector<ValueFormat> formats;
    formats.reserve(arguments.size());
    for (const arch::ProbeArgument& argument : arguments)
      formats.push_back({argument.format, argument.operand.size});
    requests.push_back(
        {probe.address, probe.semaphore, std::move(arguments), make_label(formats, probe.name)});
    names.push_back(probe.name);
  }
  for (const size_t index : plan.add_probes(requests))
    leave_out({"probes", 1,
               fmt::format("{} at {}+{:#x}", names[index], module.file_name(), requests[index].address),
               "there is no room for a jump around it", "put __asm__(\"nop; nop; nop; nop\") after it"});
}

const std::vector<EventPlanner::Watch>& EventPlanner::watches_in(const Module& module) {
  const auto [entry, is_new] = watches_.try_emplace(&module);
  if (!is_new || is_never_patched(module.file_name())) return entry->second;
  const binary::ElfFile& own = module.file();
  const binary::SymbolFile debug =
      binary::find_debug_file(binary::identify_module(own, module.path()), search_);
  const binary::ElfFile& file = debug.file && !own.has_symbol_table() ? *debug.file : own;
  for (VariableRule& rule : variables_) {
    const std::string_view last_part = std::string_view(rule.name).substr(rule.name.rfind(':') + 1);
    for (const auto& [symbol, addresses] : binary::find_variables(file, last_part)) {
      if (!names_variable(rule.name, symbol)) continue;
      rule.has_matched = true;
      if (!std::has_single_bit(addresses.size()) || addresses.size() > sizeof(uint64_t)) {
        leave_out({"watched variables", 1, rule.name, "only those of 1, 2, 4 or 8 bytes can be watched", ""});
        continue;
      }
      const auto kind =
          debug.file ? values::scalar_kind_of_variable(debug.file->path(), own.machine(), addresses.begin)
                     : values::Type::unknown;
      const ValueFormat format{kind == values::Type::unknown ? values::Type::number_or_address : kind,
                               static_cast<uint8_t>(addresses.size())};
      entry->second.push_back({std::string(symbol), addresses, make_label({&format, 1}, rule.name)});
    }
  }
  return entry->second;
}

void EventPlanner::order_watches(Answer& answer, AddressSpace& space) {
  if (variables_.empty()) return;
  uint32_t count = 0;
  for (const LoadedModule& loaded : space.modules()) count += loaded.watch_count.value_or(0);
  for (LoadedModule& loaded : space.modules()) {
    if (loaded.watch_count) continue;
    loaded.watch_count = 0;
    for (const auto& [symbol, addresses, label] : watches_in(*loaded.module)) {
      if (has_copy_in_program(symbol, *loaded.module, space)) continue;
      if (count == abi::max_watched_variables) {
        leave_out({"watched variables", 1, display_name(symbol, 0),
                   fmt::format("a process can have {}", abi::max_watched_variables), ""});
        continue;
      }
      answer.add(abi::OrderKind::watch, {addresses.begin + loaded.bias, addresses.end + loaded.bias},
                 {reinterpret_cast<const uint8_t*>(&label), sizeof label});
      count++;
      ++*loaded.watch_count;
    }
  }
}

std::vector<std::string> EventPlanner::warnings() const {
  std::vector<std::string> sentences;
  for (const auto& [pattern, has_matched] : probes_)
    if (!has_matched)
      sentences.push_back(
          fmt::format("-E '{}' matches no probe that --list-event shows{}", pattern.text(),
                      select::suggest(pattern.text(), {probe_names_.begin(), probe_names_.end()})));
  for (const auto& [name, has_matched] : variables_)
    if (!has_matched)
      sentences.push_back(
          fmt::format("-W var:{0}: no module has a symbol for a global or static variable '{0}'. "
                      "A thread-local one can't be watched",
                      name));
  return sentences;
}

} // namespace tracer::recorder
