// Which module is where in one process, how its code has been changed, and what its edges stand for.
#pragma once

#include "recorder/modules/address_names.h"
#include "recorder/modules/function_registry.h"
#include "recorder/modules/patch_journal.h"
#include "recorder/stacks/edge.h"

#include <deque>
#include <utility>

namespace tracer::recorder {

struct LoadedModule {
  Module* module = nullptr;
  uint64_t bias = 0;
  binary::AddressRange addresses;
  /// From `number_loads`. A module that comes back just as it was gets its earlier number.
  uint32_t load_number = 0;
  binary::AddressRange area = {}; ///< Its thunks, if it has any.
  std::shared_ptr<const std::vector<arch::ThunkSite>> thunks = {};
  bool is_planned = false;      ///< Whether its patches were considered.
  bool has_bound_hooks = false; ///< Whether its imports of hooks are known to lead to the runtime.
  bool has_cyg_hooks = false;   ///< Whether the hooks of -finstrument-functions lead to the injected runtime.
  bool has_stand_ins = false;   ///< Whether the runtime's stand-ins take the calls of what it exports.
  bool has_sites = false;       ///< Whether the runtime has been given all its hook sites.
  bool keeps_return_addresses = false;      ///< See `has_isolated_unwinder`.
  std::optional<uint32_t> watch_count = {}; ///< Of its variables, once the runtime has been told of them.
  // Of the file, as the mappings show it. They stay the same whatever happens to its name or its times.
  std::string device = {};
  uint64_t inode = 0;

  bool operator==(const LoadedModule&) const = default;
};

/// The C library's function that runs the destructors of thread-local variables, if this module has it.
binary::AddressRange thread_local_destroyer(const Module& module);

/// A forked child starts with a copy, which it rewinds to the time of the fork.
class AddressSpace final : public AddressNames {
public:
  AddressSpace(ModuleCache& files, FunctionRegistry& functions, binary::Machine machine)
      : files_(&files), functions_(&functions), machine_(machine) {}

  /// An emulator keeps the program's addresses `offset` above its own, and maps no code as executable.
  void set_emulated(uint64_t offset) { emulator_offset_ = offset; }

  /// Brings the list of modules up to date, and returns those that have gone.
  std::vector<LoadedModule> update(uint32_t pid, const std::vector<Mapping>& mappings);

  /// Takes in the new modules, once they have their patches. Returns the ranges of edges that are valid
  /// again, because their code is back in its place.
  std::vector<binary::AddressRange> number_loads();
  /// How often that has returned any.
  size_t revival_count() const { return revival_count_; }

  std::vector<LoadedModule>& modules() { return modules_; }
  const std::vector<LoadedModule>& modules() const { return modules_; }
  const LoadedModule* module_at(uint64_t address) const;
  LoadedModule* module_at(uint64_t address) {
    return const_cast<LoadedModule*>(std::as_const(*this).module_at(address));
  }
  std::string_view name_at(uint64_t address) const override;
  /// The thunk whose hook returns to `site`, and its module. Null if there is none.
  std::pair<const LoadedModule*, const arch::ThunkSite*> thunk_at(uint64_t site) const;
  /// A loaded module that defines this name.
  const LoadedModule* provider_of(std::string_view name, const Module& importer) const;

  /// The module's GOT slots for hooks, each with the runtime's function. The C library has functions of the
  /// same names, which RTLD_DEEPBIND and `dlmopen` prefer. Leaves out the hooks that the program defines
  /// itself.
  std::vector<std::pair<uint64_t, abi::Binding>> hook_bindings(const LoadedModule& importer) const;
  /// The same for a runtime that no dynamic linker knows of, and also for the function behind tracer.h.
  std::vector<std::pair<uint64_t, abi::Binding>>
  bindings_to_injected(const LoadedModule& importer, const binary::ElfFile& runtime, uint64_t bias) const;

  /// Whether `dlmopen` has made a namespace, and an unwinder is loaded that finds tables only in its own
  /// namespace. The injected runtime's stubs would stop it.
  bool has_isolated_unwinder() const;
  /// Then it has a second C library.
  bool has_other_namespace() const;

  /// Makes room for this many, so that they are not copied as they grow.
  void expect_edges(size_t count);
  abi::SiteActions actions_of(const Module& module, const arch::ThunkSite& thunk) const;
  /// What symbols and code say of an edge, apart from its caller. A board gets this ahead for each site.
  Edge identify(const abi::Message::Edge& message);
  /// Adds it to `edges`.
  /// For a thunk or a hook site.
  std::optional<LockFunction> lock_function(Module& module, const auto& site) const {
    return functions_->lock_function(module, site);
  }
  void define_edge(const abi::Message::Edge& message);
  /// For `MessageKind::reused_edge`.
  void define_edge_again(abi::Message::Edge message);
  std::vector<Edge>& edges() { return edges_; }
  /// For a message that couldn't be understood, so that later edges keep their numbers.
  void skip_edge();
  /// Where an edge's hook returns to, and the module that has that code. Null if that has been unloaded.
  std::pair<const LoadedModule*, uint64_t> site_of(size_t edge) const;

  PatchJournal& journal() { return journal_; }

  /// Remembers the modules and the journal as they are once the process has had this many answers.
  void checkpoint(uint32_t answer_count);
  /// Goes back to what a forked child has inherited. Returns false if the modules of that time aren't known.
  bool rewind(const abi::Message::Forked& fork);

private:
  struct Checkpoint {
    uint32_t answer_count;
    std::vector<LoadedModule> modules;
    PatchJournal journal;
  };

  /// An edge's site, return address and function, and the `load_number` that was at each, or zero.
  struct Origin {
    std::array<uint64_t, 3> addresses;
    std::array<uint32_t, 3> loads;
  };

  std::vector<std::pair<uint64_t, abi::Binding>> bindings_to(const LoadedModule& importer,
                                                             const binary::ElfFile& runtime, uint64_t bias,
                                                             std::string_view further_name,
                                                             bool binds_cyg_hooks) const;
  void set_edge(size_t number, const abi::Message::Edge& message);
  const LoadedModule* holder_of(uint64_t address) const;
  std::array<uint32_t, 3> loads_at(const std::array<uint64_t, 3>& addresses) const;
  std::optional<uint64_t> bias_if_loaded(const binary::ElfFile& file, const Mapping& mapping,
                                         const std::vector<Mapping>& mappings) const;
  bool is_still_mapped(const LoadedModule& loaded, const std::vector<Mapping>& mappings) const;
  void identify_function(const abi::Message::Edge& message, Edge& edge);
  bool identify_thunk(const abi::Message::Edge& message, Edge& edge);

  ModuleCache* files_;
  FunctionRegistry* functions_;
  binary::Machine machine_;
  std::optional<uint64_t> emulator_offset_;
  std::vector<LoadedModule> modules_; ///< Sorted by address.
  std::vector<Edge> edges_{1};
  std::vector<Origin> origins_{1};    ///< By edge.
  std::deque<LoadedModule> unloaded_; ///< Oldest first.
  uint32_t last_load_number_ = 0;
  size_t revival_count_ = 0;
  PatchJournal journal_;
  std::deque<Checkpoint> checkpoints_; ///< Oldest first.
};

} // namespace tracer::recorder
