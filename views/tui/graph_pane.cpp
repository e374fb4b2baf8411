#include "views/tui/graph_pane.h"

#include "views/common/labels.h"

#include <algorithm>

namespace tracer::views::tui {
namespace {

using analysis::CallGraph;
using analysis::GraphNode;

/// The columns that can be sorted by. After them comes the order of first calls.
constexpr uint64_t GraphNode::*orders[] = {&GraphNode::total_time, &GraphNode::self_time, &GraphNode::calls};
constexpr const char* order_headings[] = {"Total time", "Self time", "Calls"};
constexpr size_t self_time_column = 1;

} // namespace

GraphPane::GraphPane(Context& context)
    : Pane(context), trees_{
                         {&context.profile.graph(), CallGraph::root, program_name(context.view.catalog())}} {}

GraphPane::GraphPane(Context& context, trace::FunctionId function)
    : Pane(context), function_(context.profile.canonical_id(function)) {}

void GraphPane::merge_function() {
  const CallGraph& whole = context_.profile.graph();
  std::vector<bool> chosen(context_.view.functions().size());
  chosen[*function_] = true;
  const std::vector<NodeId> tops = outermost_nodes(whole, chosen);
  callers_ = merge_callers(whole, tops);
  callees_ = merge_callees(whole, tops);
  const std::string name = function_label(context_.view, *function_);
  trees_ = {{&callers_, callers_.child(CallGraph::root, *function_), "Callers of " + name},
            {&callees_, callees_.child(CallGraph::root, *function_), "Callees of " + name}};
  items_.clear();
  follows_hottest_path_ = true;
  is_merged_for_good_ = context_.profile.is_complete();
}

void GraphPane::refresh() {
  if (function_ && !is_merged_for_good_ && (follows_hottest_path_ || context_.profile.is_complete()))
    merge_function();
  if (std::exchange(filter_, context_.filter.text()) != context_.filter.text()) follows_hottest_path_ = true;
  const auto matching =
      context_.filter ? context_.filter.matching_functions(context_.view.functions()) : std::vector<bool>();
  for (uint32_t index = 0; index < trees_.size(); ++index) {
    Tree& tree = trees_[index];
    if (follows_hottest_path_) tree.is_unfolded.clear();
    tree.is_unfolded.resize(tree.graph->size());
    tree.passes_filter.assign(tree.graph->size(), !context_.filter);
    if (context_.filter)
      apply_filter(tree, matching);
    else if (follows_hottest_path_)
      unfold_hottest_path(index);
  }
  show(follows_hottest_path_ ? Item{0, trees_[0].top} : items_[cursor_]);
}

/// Keeps the matches with all that is beneath them, and the paths that lead to them.
void GraphPane::apply_filter(Tree& tree, const std::vector<bool>& matching) const {
  const CallGraph& graph = *tree.graph;
  for (NodeId id = tree.top + 1; id < graph.size(); ++id)
    tree.passes_filter[id] = matching[graph[id].function] || tree.passes_filter[graph[id].parent];
  const std::vector<bool> is_in_match = tree.passes_filter;
  for (auto id = static_cast<NodeId>(graph.size() - 1); id > tree.top; --id) {
    const NodeId parent = graph[id].parent;
    if (!tree.passes_filter[id] || is_in_match[parent]) continue;
    tree.passes_filter[parent] = true;
    if (follows_hottest_path_) tree.is_unfolded[parent] = true;
  }
}

void GraphPane::unfold_hottest_path(uint32_t tree) {
  constexpr uint32_t most_levels = 100;
  for (std::optional item = Item{tree, trees_[tree].top}; item && depth(*item) < most_levels;
       item = longest_child(*item))
    trees_[tree].is_unfolded[item->node] = true;
}

std::vector<analysis::NodeId> GraphPane::children(Item item) const {
  const Tree& tree = trees_[item.tree];
  std::vector<NodeId> found = tree.graph->children(item.node);
  // Nodes that are newer than the last refresh wait for the next.
  std::erase_if(found, [&](NodeId id) { return id >= tree.passes_filter.size() || !tree.passes_filter[id]; });
  if (order_ < std::size(orders) && found.size() > 1)
    std::ranges::stable_sort(found, std::greater(),
                             [&](NodeId id) { return (*tree.graph)[id].*orders[order_]; });
  return found;
}

std::optional<GraphPane::Item> GraphPane::longest_child(Item item) const {
  const std::vector<NodeId> all = children(item);
  if (all.empty()) return {};
  return Item{item.tree, *std::ranges::max_element(all, {}, [&](NodeId id) {
                return node({item.tree, id}).total_time;
              })};
}

std::vector<GraphPane::Item> GraphPane::list_items(bool with_folded) {
  std::vector<Item> items;
  is_last_child_.resize(trees_.size());
  for (uint32_t tree = 0; tree < trees_.size(); ++tree) {
    is_last_child_[tree].assign(trees_[tree].is_unfolded.size(), false);
    for (std::vector<NodeId> waiting = {trees_[tree].top}; !waiting.empty();) {
      const Item item = items.emplace_back(Item{tree, waiting.back()});
      waiting.pop_back();
      if (!with_folded && !trees_[tree].is_unfolded[item.node]) continue;
      const std::vector<NodeId> below = children(item);
      if (!below.empty()) is_last_child_[tree][below.back()] = true;
      waiting.insert(waiting.end(), below.rbegin(), below.rend());
    }
  }
  return items;
}

void GraphPane::show(Item item) {
  for (Item above = item; depth(above) > 0;) {
    above.node = node(above).parent;
    trees_[item.tree].is_unfolded[above.node] = true;
  }
  const bool stays = cursor_ < items_.size() && items_[cursor_] == item;
  items_ = list_items(false);
  const size_t index = static_cast<size_t>(std::ranges::find(items_, item) - items_.begin()) % items_.size();
  stays ? keep_cursor_at(index) : jump_to(index);
}

void GraphPane::handle(Action action) {
  follows_hottest_path_ = false;
  const Item item = items_[cursor_];
  const bool is_unfolded = trees_[item.tree].is_unfolded[item.node] && node(item).first_child;
  if (action == Action::fold && !is_unfolded) action = Action::parent;
  if (action == Action::unfold && is_unfolded) action = Action::down;
  switch (action) {
  case Action::toggle:
  case Action::fold:
  case Action::unfold:
  case Action::collapse:
  case Action::expand:
  case Action::collapse_all:
  case Action::expand_all: return change_folds(action);
  case Action::parent: return show({item.tree, depth(item) > 0 ? node(item).parent : item.node});
  case Action::longest_child: return show(longest_child(item).value_or(item));
  case Action::next_sibling:
  case Action::previous_sibling: return move_to_sibling(action == Action::next_sibling);
  case Action::sort:
    order_ = (order_ + 1) % (std::size(orders) + 1);
    if (order_ == std::size(orders)) context_.message = "In the order of first calls";
    return show(item);
  case Action::fields: has_other_columns_ = !has_other_columns_; return;
  default: return Pane::handle(action);
  }
}

void GraphPane::change_folds(Action action) {
  const Item item = items_[cursor_];
  Tree& tree = trees_[item.tree];
  if (action == Action::toggle || action == Action::fold || action == Action::unfold) {
    tree.is_unfolded[item.node].flip();
  } else {
    const bool goes_deep = action == Action::collapse_all || action == Action::expand_all;
    tree.graph->walk(item.node, [&](NodeId id) {
      if (id >= tree.is_unfolded.size()) return false;
      tree.is_unfolded[id] = id == item.node || action == Action::expand || action == Action::expand_all;
      return id == item.node || goes_deep;
    });
  }
  show(item);
}

void GraphPane::move_to_sibling(bool forwards) {
  const uint32_t level = depth(items_[cursor_]);
  for (size_t index = cursor_; forwards ? ++index < size() : index-- > 0;) {
    if (depth(items_[index]) == level) jump_to(index);
    if (depth(items_[index]) <= level) return;
  }
}

void GraphPane::find(bool forwards) {
  follows_hottest_path_ = false;
  const std::vector<bool> matching = context_.search.matching_functions(context_.view.functions());
  const std::vector<Item> all = list_items(true);
  const auto from = static_cast<size_t>(std::ranges::find(all, items_[cursor_]) - all.begin());
  const auto found = find_in_ring(from, all.size(), forwards, [&](size_t index) {
    return depth(all[index]) > 0 && matching[node(all[index]).function];
  });
  if (found) show(all[*found]);
}

/// On a narrow screen, names need the room more.
bool GraphPane::shows_self_time() const {
  return order_ == self_time_column || context_.is_wide() != has_other_columns_;
}

Line GraphPane::heading() const {
  Line line = {{context_.share_heading(), Style::strong}};
  for (size_t column = 0; column < std::size(orders); ++column)
    if (column != self_time_column || shows_self_time())
      line.push_back(context_.column_heading(order_headings[column], column == order_));
  line.push_back({"  Function", Style::strong});
  return line;
}

void GraphPane::lay_out() { indentation_.follow(depth(items_[cursor_]), room_after(heading())); }

Line GraphPane::row(size_t index) const {
  const Item item = items_[index];
  const Tree& tree = trees_[item.tree];
  const GraphNode& shown = node(item);
  Line line;
  context_.add_share(line, shown.total_time, node({item.tree, tree.top}).total_time);
  line.push_back(context_.duration_cell(shown.total_time));
  const bool has_numbers = item.node != CallGraph::root;
  if (shows_self_time())
    line.push_back(context_.duration_cell(has_numbers ? std::optional(shown.self_time) : std::nullopt));
  line.push_back(count_cell(has_numbers ? std::optional(shown.calls) : std::nullopt));
  line.push_back({"  "});
  add_guides(line, item);
  if (shown.first_child)
    line.push_back(
        {std::string(tree.is_unfolded[item.node] ? context_.glyphs.unfolded : context_.glyphs.folded),
         Style::accent});
  if (depth(item) == 0)
    line.push_back({tree.title, Style::strong});
  else
    context_.add_name(line, shown.function);
  return line;
}

void GraphPane::add_guides(Line& line, Item item) const {
  const uint32_t levels = indentation_.levels(depth(item));
  if (indentation_.is_clamped(depth(item))) {
    line.push_back({std::string(size_t{2} * levels, ' ')});
    return line.push_back(Indentation::depth_label(depth(item)));
  }
  const Glyphs& glyphs = context_.glyphs;
  std::string guides;
  for (uint32_t level = 0; level < levels; ++level, item.node = node(item).parent) {
    const bool is_last = is_last_child_[item.tree][item.node];
    guides.insert(0, level == 0 ? (is_last ? glyphs.last_branch : glyphs.branch)
                                : (is_last ? "  " : glyphs.trunk));
  }
  line.push_back({guides, Style::faint});
}

std::optional<trace::FunctionId> GraphPane::function() const {
  if (items_[cursor_].node == CallGraph::root) return {};
  return node(items_[cursor_]).function;
}

} // namespace tracer::views::tui
