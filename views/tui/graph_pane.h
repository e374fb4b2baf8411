#pragma once

#include "views/tui/indentation.h"
#include "views/tui/pane.h"

namespace tracer::views::tui {

/// Call graphs that fold, one beneath the other: the program's, or a function's callers and callees.
class GraphPane : public Pane {
public:
  /// Of the whole program.
  explicit GraphPane(Context& context);
  GraphPane(Context& context, trace::FunctionId function);

  void refresh() override;
  void handle(Action action) override;
  void find(bool forwards) override;
  Line heading() const override;
  std::optional<trace::FunctionId> function() const override;

private:
  using NodeId = analysis::NodeId;

  struct Tree {
    const analysis::CallGraph* graph;
    NodeId top;
    std::string title;
    std::vector<bool> is_unfolded = {};
    std::vector<bool> passes_filter = {};
  };

  struct Item {
    uint32_t tree;
    NodeId node;

    bool operator==(const Item&) const = default;
  };

  size_t size() const override { return items_.size(); }
  Line row(size_t index) const override;
  void lay_out() override;

  const analysis::GraphNode& node(Item item) const { return (*trees_[item.tree].graph)[item.node]; }
  uint32_t depth(Item item) const {
    return node(item).depth - node({item.tree, trees_[item.tree].top}).depth;
  }
  /// Those that pass the filter, in the order shown.
  std::vector<NodeId> children(Item item) const;
  std::optional<Item> longest_child(Item item) const;
  std::vector<Item> list_items(bool with_folded);

  bool shows_self_time() const;

  void merge_function();
  void apply_filter(Tree& tree, const std::vector<bool>& matching) const;
  void unfold_hottest_path(uint32_t tree);
  void change_folds(Action action);
  void move_to_sibling(bool forwards);
  /// Lists the rows again, with the cursor on `item`, which is unfolded into sight.
  void show(Item item);
  void add_guides(Line& line, Item item) const;

  std::optional<trace::FunctionId> function_;
  analysis::CallGraph callers_;
  analysis::CallGraph callees_;
  bool is_merged_for_good_ = false;

  std::vector<Tree> trees_;
  std::vector<Item> items_;
  std::vector<std::vector<bool>> is_last_child_; ///< By tree and node, for those that are listed.
  std::string filter_;                           ///< The one that the folds were made for.
  bool follows_hottest_path_ = true;             ///< Until the user moves.
  size_t order_ = 0;
  bool has_other_columns_ = false;
  Indentation indentation_;
};

} // namespace tracer::views::tui
