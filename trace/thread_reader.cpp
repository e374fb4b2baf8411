#include "trace/thread_reader.h"

#include "utils/error.h"

#include <algorithm>
#include <utility>

namespace tracer::trace {
namespace {

/// Small enough to stay in the first-level cache between decoder and consumer.
constexpr size_t events_per_batch = 512;
constexpr size_t chunks_per_run = 16;

/// Removes the calls that lie within `events` and are too short, at a fraction of a filter stage's cost.
std::span<const Event> drop_short_calls(std::span<Event> events, uint64_t shorter_than) {
  Event* end = events.data();
  for (const Event& event : events) {
    const bool ends_short_call = event.kind == Event::Kind::exit && end != events.data() &&
                                 end[-1].kind == Event::Kind::entry &&
                                 event.time - end[-1].time < shorter_than;
    if (ends_short_call)
      --end;
    else
      *end++ = event;
  }
  return {events.data(), end};
}

} // namespace

OpenFile::OpenFile(std::unique_ptr<Input> bytes, const std::string& path)
    : input(std::move(bytes)), index(index_file(*input, path)),
      loader(*input, static_cast<FunctionId>(index.catalog.functions.size() - 1)) {}

FunctionId add_pseudo_function(Catalog& catalog, PseudoKind kind) {
  std::vector<FunctionInfo>& functions = catalog.functions;
  const auto id = std::ranges::find(functions, kind, &FunctionInfo::pseudo) - functions.begin();
  if (id == std::ssize(functions)) {
    FunctionInfo& added = functions.emplace_back();
    added.module = catalog.modules.back().id;
    added.kind = FunctionKind::event;
    added.pseudo = kind;
    added.symbol = pseudo_name(kind);
  }
  return static_cast<FunctionId>(id);
}

ThreadReader::ThreadReader(OpenFile& file, ThreadId thread, const ReadHints& hints)
    : file_(file), thread_(thread), hints_(hints), unrequested_(file.index.chunks.at(thread)),
      time_(file.index.catalog.threads[thread].first_time) {
  ++file_.open_readers;
}

ThreadReader::~ThreadReader() { --file_.open_readers; }

std::span<const Event> ThreadReader::next() {
  made_up_.clear();
  while (made_up_.empty()) {
    while (decoder_ && decoder_->events_left() > 0)
      if (const auto events = decode_batch(); !events.empty()) return events;
    decoder_.reset();
    request_chunks();
    if (requested_.empty()) {
      finish();
      break;
    }
    start_chunk();
  }
  return made_up_;
}

std::span<const Event> ThreadReader::decode_batch() {
  decoded_.resize(std::min(events_per_batch, decoder_->events_left()));
  try {
    const std::span<Event> events = decoder_->decode(decoded_);
    return hints_.shorter_than == 0 ? events : drop_short_calls(events, hints_.shorter_than);
  } catch (const Error& error) {
    // The checksum was right, so this is no accident of storage that the next chunk would recover from.
    fail("{} was not written correctly ({}); record it again", file_.index.catalog.name, error.what());
  }
}

void ThreadReader::request_chunks() {
  while (!unrequested_.empty() && requested_.size() < file_.loader.window(file_.open_readers)) {
    if (file_.skim_plan && request_run()) continue;
    const ChunkPlace& chunk = unrequested_.front();
    unrequested_ = unrequested_.subspan(1);
    const bool worth_a_thread = !requested_.empty() && chunk.summary.events > events_per_batch;
    Requested& added = requested_.emplace_back(Requested{{&chunk, 1}, {}});
    if (!can_step_over(chunk)) added.events = file_.loader.request(chunk, worth_a_thread);
  }
}

/// Steps over many chunks at once, if it can. Runs start at fixed places, so their outlines serve again.
bool ThreadReader::request_run() {
  if (unrequested_.size() % chunks_per_run != 0) return false;
  const std::span<const ChunkPlace> run = unrequested_.first(chunks_per_run);
  const auto& [chosen, unwanted] = *file_.skim_plan;
  const uint64_t start = run.front().summary.start;
  const uint64_t end = run.back().end_time();
  const bool is_unwanted =
      end - start < unwanted.shorter_than || end < unwanted.ending_before || start > unwanted.starting_after;
  const bool has_chosen = chosen.lower_bound(&run.front()) != chosen.upper_bound(&run.back());
  if (!is_unwanted || has_chosen || !file_.loader.joint_outline(run)) return false;
  requested_.push_back({run, {}});
  unrequested_ = unrequested_.subspan(chunks_per_run);
  return true;
}

bool ThreadReader::can_step_over(const ChunkPlace& chunk) const {
  if (file_.skim_plan && !file_.skim_plan->chosen.contains(&chunk)) return true;
  if (chunk.summary.attachments > 0) return false; // The outline has no values for the calls that it lists.
  return chunk.summary.longest_call < hints_.shorter_than || chunk.end_time() < hints_.ending_before ||
         chunk.summary.start > hints_.starting_after;
}

void ThreadReader::start_chunk() {
  Requested request = std::move(requested_.front());
  requested_.pop_front();
  const ChunkPlace& chunk = request.chunks.front();
  if (hints_.progress) hints_.progress->advance(chunk.summary.calls);
  const Outline* loaded = nullptr;
  try {
    if (request.events) decoder_ = file_.loader.take(*request.events);
    loaded = request.events              ? &decoder_->outline()
             : request.chunks.size() > 1 ? file_.loader.joint_outline(request.chunks)
                                         : &file_.loader.outline(chunk);
  } catch (const Error& error) {
    file_.index.damage.add(chunk.body_offset, chunk.body_size,
                           fmt::format("up to {} calls of thread {} are missing, so counts are partial ({})",
                                       chunk.summary.calls, file_.index.catalog.threads[thread_].tid,
                                       error.what()));
    lost_until_ = chunk.end_time();
    return;
  }
  const Outline& outline = *loaded;
  const bool follows = chunk.summary.sequence == next_sequence_ && outline.exits.size() <= stack_.size() &&
                       chunk.summary.depth == unknown_callers_ + stack_.size();
  if (!follows) rejoin(chunk, outline);
  if (!request.events) {
    made_up_.insert(made_up_.end(), outline.exits.begin(), outline.exits.end());
    for (const OpenCall& call : outline.open_after)
      made_up_.push_back(Event::entry(call.function, call.start, call.opening));
  }
  stack_.resize(stack_.size() - outline.exits.size());
  stack_.insert(stack_.end(), outline.open_after.begin(), outline.open_after.end());
  time_ = request.chunks.back().end_time();
  next_sequence_ = request.chunks.back().summary.sequence + 1;
}

/// After a gap: ends the calls that the chunk doesn't list as open, and opens those that are new.
void ThreadReader::rejoin(const ChunkPlace& chunk, const Outline& outline) {
  std::span<const OpenCall> listed = outline.open_before;
  const uint64_t unlisted = chunk.summary.depth - listed.size();
  const uint64_t anchor =
      unlisted - unknown_callers_; // Where the outermost listed call would be in `stack_`.
  size_t kept = 0;
  if (!listed.empty() && anchor < stack_.size() && stack_[static_cast<size_t>(anchor)] == listed.front()) {
    kept = static_cast<size_t>(anchor);
    for (; !listed.empty() && kept < stack_.size() && stack_[kept] == listed.front(); ++kept)
      listed = listed.subspan(1);
  } else {
    unknown_callers_ = unlisted;
  }
  close_down_to(kept, time_, Ending::unknown);
  for (const OpenCall& call : listed) {
    const bool too_early = call.start < time_ && is_new_call(call.opening);
    add_gap_until(call.start);
    made_up_.push_back(Event::entry(call.function, time_, too_early ? Opening::start_unknown : call.opening));
    stack_.push_back(call);
  }
  add_gap_until(chunk.summary.start);
}

/// A call that is open in a whole trace has lost its exit. In one that is still being written it is running.
void ThreadReader::finish() {
  const FileIndex& index = file_.index;
  const bool is_cut_off = index.catalog.end || index.cut_bytes > 0 || lost_until_ > time_;
  if (lost_until_ <= time_ && !index.catalog.end) time_ = std::max(time_, index.last_heartbeat);
  if (is_cut_off) add_gap_until(stack_.empty() ? lost_until_ : index.catalog.last_time);
  close_down_to(0, index.catalog.last_time, Ending::still_running);
}

void ThreadReader::add_gap_until(uint64_t time) {
  if (time <= time_) return;
  const uint64_t start = std::exchange(time_, time);
  const auto& functions = file_.index.catalog.functions;
  if (!stack_.empty() && functions[stack_.back().function].kind == FunctionKind::event) return;
  made_up_.push_back(Event::entry(file_.lost_calls, start));
  made_up_.push_back(Event::exit(time));
}

void ThreadReader::close_down_to(size_t depth, uint64_t time, Ending ending) {
  made_up_.insert(made_up_.end(), stack_.size() - depth, Event::exit(time, ending));
  stack_.resize(depth);
}

} // namespace tracer::trace
