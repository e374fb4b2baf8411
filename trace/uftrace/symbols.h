#pragma once

#include "binary/symbol_list.h"
#include "trace/model.h"
#include "trace/uftrace/folder.h"

namespace tracer::trace::uftrace {

using Symbol = binary::ListedSymbol;

/// From DWARF, if uftrace was asked for source lines or automatic arguments.
struct DebugFacts {
  std::string file;
  uint32_t line = 0;
  std::string arguments; ///< As in `@arg1/s,fparg1`.
  std::string result;
};

/// What the folder knows about a program or library.
class SymbolTable {
public:
  SymbolTable(const Folder& folder, std::string path, std::string build_id);

  const std::string& path() const { return path_; }
  const std::string& build_id() const { return build_id_; }
  /// The offset at which its last function ends.
  uint64_t end() const;
  /// The function that holds `offset`, or null.
  const Symbol* find(uint64_t offset) const { return symbols_.find(offset); }
  /// The symbol of the variable that starts there, or nothing.
  std::string_view variable_at(uint64_t offset) const;
  /// Empty if there are none.
  DebugFacts debug_facts(const Symbol& symbol) const;
  /// As in `enum color {RED,GREEN=5};enum ...`.
  const std::string& enumerations() const { return enumerations_; }

private:
  void read_debug_facts(std::string_view text);

  std::string path_;
  std::string build_id_;
  binary::SymbolList symbols_{""};
  std::map<uint64_t, DebugFacts> debug_facts_;
  std::string enumerations_;
};

} // namespace tracer::trace::uftrace
