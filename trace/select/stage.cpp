#include "trace/select/stage.h"

namespace tracer::select {

void Stage::apply(const Actions& actions, Frame& frame) const {
  if (actions.has(Actions::notrace)) frame.scope = Scope::excluded;
  if (actions.has(Actions::filter) && frame.scope != Scope::excluded) {
    frame.scope = Scope::inside;
    frame.levels_left = selection_->options().depth;
  }
  if (actions.has(Actions::sets_depth)) frame.levels_left = actions.depth;
  if (actions.has(Actions::sets_time)) frame.min_duration = actions.time;
  if (frame.opening != trace::Opening::called) return;
  for (const auto trigger : {Actions::trace_on, Actions::trace_off, Actions::finish})
    if (actions.has(trigger)) selection_->fire(trigger, frame.start);
}

} // namespace tracer::select
