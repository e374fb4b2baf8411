#include "analysis/async/future_names.h"

#include "utils/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tracer::analysis {
namespace {

using binary::FutureRole;

std::string plain_name_of(const trace::FunctionInfo& function) {
  return binary::demangle(function.symbol, binary::Demangle::simple);
}

/// The function that a Rust closure is in.
std::string owner_of_closure(const std::string& name) { return name.substr(0, name.rfind("::")); }

/// From 1 on, in the order of the source. Zero is a coroutine's initial suspension.
unsigned number_of_await(FutureRole role, uint8_t state) {
  if (role == FutureRole::rust_poll) return 1U + state - binary::future_state::rust_first_await;
  return role == FutureRole::gcc_resume ? (state - binary::future_state::gcc_initial_suspend) / 2 : state;
}

} // namespace

FutureNames::FutureNames(const TraceView& view, std::vector<trace::FunctionInfo>& functions,
                         trace::Writer& writer)
    : view_(view), functions_(functions), writer_(writer), lines_(view), roles_(functions.size()) {
  for (trace::FunctionId id = 0; id < roles_.size(); ++id) {
    writer.add_function(0, 0);
    const trace::FunctionInfo& function = view.functions().info(id);
    if (function.kind == trace::FunctionKind::ordinary) roles_[id] = binary::future_role_of(function.symbol);
    // A plain closure's code can pass for a poll's, once a future has been inlined into it.
    if (roles_[id] == FutureRole::rust_poll && lines_.name_in_dwarf(id).starts_with("{closure#"))
      roles_[id] = FutureRole::none;
  }
  find_makers();
}

/// The function that the source declares only makes the future.
void FutureNames::find_makers() {
  const Functions& functions = view_.functions();
  if (std::ranges::count(roles_, FutureRole::rust_poll) > 0)
    for (trace::FunctionId id = 0; id < roles_.size(); ++id)
      by_plain_name_.emplace(plain_name_of(functions.info(id)), id);
  std::set<std::string_view> coroutines;
  for (trace::FunctionId id = 0; id < roles_.size(); ++id) {
    if (!is_poll(roles_[id])) continue;
    if (is_coroutine(roles_[id])) {
      coroutines.insert(binary::coroutine_symbol(functions.info(id).symbol));
    } else if (by_plain_name_.contains(owner_of_closure(plain_name_of(functions.info(id)))) &&
               lines_.name_in_dwarf(id).starts_with("{async_fn#")) {
      for (auto [maker, end] = by_plain_name_.equal_range(rust_name_of(id)); maker != end; ++maker)
        functions_[maker->second].is_future = true;
    }
  }
  for (trace::FunctionId id = 0; id < roles_.size() && !coroutines.empty(); ++id)
    functions_[id].is_future |= is_coroutine(roles_[id]) || coroutines.contains(functions.info(id).symbol);
}

/// The body of an `async fn` is its first closure. Without DWARF, a block can't be told from that, unless the
/// function around it is one that the optimiser has left.
std::string FutureNames::rust_name_of(trace::FunctionId poll) {
  std::string name = plain_name_of(view_.functions().info(poll));
  std::string owner = owner_of_closure(name);
  const std::string_view described = lines_.name_in_dwarf(poll);
  if (described.starts_with("{async_fn#")) return owner;
  if (described.starts_with("{async_")) return fmt::format("{}::{}", owner, described);
  const bool is_first = name.ends_with("{closure#0}") || name.ends_with("{{closure}}");
  return described.empty() && is_first && !by_plain_name_.contains(owner) ? owner : name;
}

void FutureNames::add_future(trace::FunctionId poll, std::optional<int32_t> state_offset) {
  if (futures_.contains(poll)) return;
  trace::FunctionInfo& function = functions_[poll] = view_.functions().info(poll);
  function.is_future = true;
  const binary::Demangle style = view_.options().naming.demangle;
  if (is_coroutine(role_of(poll)))
    function.symbol = std::string(binary::coroutine_symbol(function.symbol));
  else if (style == binary::Demangle::simple)
    function.symbol = rust_name_of(poll);
  futures_.emplace(poll, FutureKind{binary::demangle(function.symbol, style), state_offset});
}

trace::FunctionId FutureNames::await_in(trace::FunctionId poll, std::optional<uint8_t> state) {
  FutureKind& future = futures_.at(poll);
  const auto [entry, is_new] = future.awaits.try_emplace(state);
  if (!is_new) return entry->second;
  if (!state || !future.state_offset) return entry->second = add_await("in " + future.name, {});
  if (!future.lines) future.lines = lines_.find(poll, *future.state_offset);
  const SourceLocation& line = (*future.lines)[*state];
  const std::string label =
      line.line == 0 ? fmt::format("#{} in {}", number_of_await(role_of(poll), *state), future.name)
                     : fmt::format("at {}:{}", file_name(line.file), line.line);
  return entry->second = add_await(label, line);
}

trace::FunctionId FutureNames::add_await(const std::string& label, const SourceLocation& line) {
  trace::FunctionInfo& await = functions_.emplace_back();
  await.module = view_.catalog().modules.back().id;
  await.kind = trace::FunctionKind::event;
  await.pseudo = trace::PseudoKind::await;
  await.symbol = pseudo_name(await.pseudo, label);
  await.source_file = line.file;
  await.source_line = line.line;
  return writer_.add_function(0, 0);
}

std::string_view FutureNames::place_of(trace::FunctionId await) const {
  const trace::FunctionInfo& function = functions_[await];
  return function.source_line == 0 ? "" : pseudo_label(function.pseudo, function.symbol);
}

} // namespace tracer::analysis
