// C++ names. The short form is printed from libiberty's parse tree, and spelled as uftrace spells it.
#include "binary/demanglers.h"

#define HAVE_DECL_BASENAME 1 // Without this, libiberty's header redeclares basename.
#include <libiberty/demangle.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

namespace tracer::binary {
namespace {

using Node = demangle_component;

constexpr int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;

// NOLINTBEGIN(cppcoreguidelines-pro-type-union-access)
Node* left(const Node* node) { return node->u.s_binary.left; }
Node* right(const Node* node) { return node->u.s_binary.right; }

/// In a conversion operator, libiberty parses the arguments of a template parameter (`T_I...E`) twice, and
/// those can nest.
bool parses_quickly(std::string_view symbol) {
  constexpr int max_nesting = 10;
  if (symbol.find("cv") == std::string_view::npos) return true;
  int count = 0;
  for (size_t at = symbol.find("_I"); at != std::string_view::npos; at = symbol.find("_I", at + 1))
    if (symbol[symbol.find_last_not_of("0123456789", at - 1)] == 'T') count++;
  return count <= max_nesting;
}

class Tree {
public:
  explicit Tree(const std::string& symbol) : capacity_(2 * symbol.size()) {
    void* nodes = nullptr;
    if (parses_quickly(symbol)) root_ = cplus_demangle_v3_components(symbol.c_str(), options, &nodes);
    if (root_ != nullptr) nodes_.reset(static_cast<Node*>(nodes));
  }

  Node* root() const { return root_; }

  /// Nodes are shared, and libiberty's printer may visit every path before it prints anything. It also takes
  /// stack for the number of templates times the number of references.
  bool prints_safely() const {
    constexpr size_t max_paths = 200'000;
    constexpr size_t max_scratch_entries = 32768;
    std::vector<bool> seen(capacity_);
    size_t templates = 0;
    size_t references = 0;
    std::vector<const Node*> pending{root_};
    for (size_t paths = 0; !pending.empty(); paths++) {
      if (paths == max_paths) return false;
      const Node* node = pending.back();
      pending.pop_back();
      for (const Node* child : {left(node), right(node)})
        if (is_node(child)) pending.push_back(child);
      if (seen[static_cast<size_t>(node - nodes_.get())]) continue;
      seen[static_cast<size_t>(node - nodes_.get())] = true;
      if (node->type == DEMANGLE_COMPONENT_TEMPLATE) templates++;
      if (node->type == DEMANGLE_COMPONENT_REFERENCE || node->type == DEMANGLE_COMPONENT_RVALUE_REFERENCE)
        references++;
    }
    return templates * references <= max_scratch_entries;
  }

private:
  /// Tells a child from a leaf's other fields without a list of node types, which each release extends.
  bool is_node(const Node* pointer) const {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(nodes_.get());
    return offset < capacity_ * sizeof(Node) && offset % sizeof(Node) == 0;
  }

  size_t capacity_; ///< libiberty allocates two nodes for each character.
  std::unique_ptr<Node, decltype(&std::free)> nodes_{nullptr, std::free};
  Node* root_ = nullptr;
};

std::optional<std::string> print_whole(Node* node) {
  return collect_text([node](TextSink sink, void* context) {
    return cplus_demangle_print_callback(options, node, sink, context);
  });
}

/// Prints the names along a function's path, and nothing of its types.
class ShortName {
public:
  std::optional<std::string> print(Node* root) {
    if (!add(root)) return std::nullopt;
    return std::move(text_);
  }

private:
  bool add_text(std::string_view text) {
    text_ += text;
    return true;
  }

  bool add_name(std::string_view name) {
    return add_text(name == "(anonymous namespace)" ? "_GLOBAL__N_1" : name.substr(0, name.find('<')));
  }

  bool add_operator(Node* node) {
    const std::string text = print_whole(node).value_or("operator");
    return add_text(text.substr(0, text.find_last_not_of(' ') + 1));
  }

  bool add(Node* node) { // NOLINT(misc-no-recursion): bounded by `steps_left_`
    if (node == nullptr || --steps_left_ < 0) return false;
    switch (node->type) {
    case DEMANGLE_COMPONENT_NAME:
      return add_name({node->u.s_name.s, static_cast<size_t>(node->u.s_name.len)});
    case DEMANGLE_COMPONENT_SUB_STD:
      return add_name({node->u.s_string.string, static_cast<size_t>(node->u.s_string.len)});
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME: return add(left(node)) && add_text("::") && add(right(node));
    case DEMANGLE_COMPONENT_CTOR: return add(node->u.s_ctor.name);
    case DEMANGLE_COMPONENT_DTOR: return add_text("~") && add(node->u.s_dtor.name);
    case DEMANGLE_COMPONENT_OPERATOR: return add_operator(node);
    case DEMANGLE_COMPONENT_UNARY: return add_text("operator\"\"");
    case DEMANGLE_COMPONENT_CAST:
    case DEMANGLE_COMPONENT_CONVERSION: return add_text("operator(cast)");
    case DEMANGLE_COMPONENT_LAMBDA: return add_text("$_" + std::to_string(node->u.s_unary_num.num));
    case DEMANGLE_COMPONENT_UNNAMED_TYPE: return add_text("$_" + std::to_string(node->u.s_number.number));
    case DEMANGLE_COMPONENT_DEFAULT_ARG: return add(node->u.s_unary_num.sub);
    case DEMANGLE_COMPONENT_TLS_INIT: return add_text("TLS_init::") && add(left(node));
    case DEMANGLE_COMPONENT_TLS_WRAPPER: return add_text("TLS_wrap::") && add(left(node));
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
    case DEMANGLE_COMPONENT_CLONE:
    case DEMANGLE_COMPONENT_THUNK:
    case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
    case DEMANGLE_COMPONENT_COVARIANT_THUNK:
    case DEMANGLE_COMPONENT_TRANSACTION_CLONE:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_RESTRICT_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS: return add(left(node));
    default: return false;
    }
  }

  std::string text_;
  int steps_left_ = 256;
};
// NOLINTEND(cppcoreguidelines-pro-type-union-access)

} // namespace

std::optional<std::string> demangle_cxx(const std::string& symbol, Demangle style) {
  const Tree tree(symbol);
  if (tree.root() == nullptr) return std::nullopt;
  if (style == Demangle::simple)
    if (auto name = ShortName().print(tree.root())) return name;
  return tree.prints_safely() ? print_whole(tree.root()) : std::nullopt;
}

} // namespace tracer::binary
