// Which module is where in one process, and what its edges stand for.
#pragma once

#include "arch/patch_plan.h"
#include "recorder/modules/catalog.h"
#include "recorder/stacks/edge.h"

namespace tracer::recorder {

struct LoadedModule {
  Module* module = nullptr;
  uint64_t bias = 0;
  binary::AddressRange addresses;
  binary::AddressRange area = {}; ///< Its thunks, if it has any.
  std::shared_ptr<const std::vector<arch::ThunkSite>> thunks = {};
  std::shared_ptr<const std::vector<uint8_t>> area_code = {};
  bool is_planned = false; ///< Whether its patches were considered.
};

/// A forked child starts with a copy.
class AddressSpace {
public:
  AddressSpace(Catalog& catalog, binary::Machine machine) : catalog_(&catalog), machine_(machine) {}

  /// An emulator keeps the program's addresses `guest_base` above its own, and maps no code as executable.
  void set_emulated(uint64_t guest_base) { guest_base_ = guest_base; }

  /// Brings the list of modules up to date, and returns those that have gone.
  std::vector<LoadedModule> update(uint32_t pid, const std::vector<Mapping>& mappings);

  std::vector<LoadedModule>& modules() { return modules_; }
  const LoadedModule* module_at(uint64_t address) const;
  /// The thunk whose hook returns to `site`, and its module. Null if there is none.
  std::pair<const LoadedModule*, const arch::ThunkSite*> thunk_at(uint64_t site) const;
  /// A loaded module that defines this name.
  const LoadedModule* provider_of(std::string_view name, const Module& importer) const;

  /// Adds it to `edges`.
  void define_edge(const abi::Message::Edge& message);
  std::vector<Edge>& edges() { return edges_; }
  /// For a forked child: the parent may have added edges since. If that is unknown, they all stay undefined.
  void keep_edges(uint32_t count);
  /// An edge's hook site, once: after that, and if its module has gone, zero.
  uint64_t take_site(size_t edge);

private:
  std::optional<uint64_t> bias_if_loaded(const binary::ElfFile& file, const Mapping& mapping,
                                         const std::vector<Mapping>& mappings) const;
  void identify_function(const abi::Message::Edge& message, Edge& edge);
  bool identify_thunk(const abi::Message::Edge& message, Edge& edge);

  Catalog* catalog_;
  binary::Machine machine_;
  std::optional<uint64_t> guest_base_;
  std::vector<LoadedModule> modules_; ///< Sorted by address.
  std::vector<Edge> edges_{1};
  std::vector<uint64_t> sites_{0}; ///< By edge.
  std::set<uint64_t> taken_sites_;
};

} // namespace tracer::recorder
