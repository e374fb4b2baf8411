#include "trace/splitter.h"

#include "trace/chunk_decoder.h"
#include "trace/chunk_encoder.h"
#include "trace/decoding.h"
#include "trace/omissions.h"
#include "trace/wait_blocks.h"
#include "utils/checked.h"
#include "utils/error.h"

namespace tracer::trace {
namespace {

LeftOut in_other_parts() {
  return {"the rest of the run", 0, "", "it is in the other parts of a split recording", ""};
}

} // namespace

Splitter::Splitter(SplitLimits limits, Sink sink, std::function<void()> begin_part)
    : limits_(limits), sink_(std::move(sink)), begin_part_(std::move(begin_part)) {
  start_part();
}

void Splitter::write(std::string_view bytes) {
  blocks_.add(bytes, [this](const BlockHeader& header, std::string_view block) {
    const std::string_view body = block.substr(header.size());
    if (header.type == format::BlockType::chunk)
      take_chunk(get_fields<format::ChunkSummary>(header.summary), body);
    else if (header.type == format::waits_block)
      take_waits(header.summary, unpack_waits(body));
    else
      take_records(unpack_records(body));
  });
}

void Splitter::take_records(std::string_view records) {
  for_each_record(records, [this](uint64_t type, std::string_view fields) { take_record(type, fields); });
  writer_->flush();
  if (heartbeat_ < next_cut_time_) return;
  next_cut_time_ = saturating_add(heartbeat_ - (heartbeat_ - next_cut_time_) % limits_.time, limits_.time);
  if (part_has_calls_) cut(); // An idle program must not push out the parts in which it did something.
}

void Splitter::take_record(uint64_t type, std::string_view fields) {
  using format::Layout;
  writer_->write_encoded(type, fields);
  switch (type) {
  case Layout<Session>::type:
    session_ = get_fields<Session>(fields);
    if (limits_.time) next_cut_time_ = saturating_add(session_.start_time, limits_.time);
    break;
  case Layout<Thread>::type: {
    const auto thread = get_fields<Thread>(fields);
    tracks_[thread.id].thread = thread;
    tracks_[thread.id].is_listed = true;
    break;
  }
  case Layout<Heartbeat>::type: heartbeat_ = std::max(heartbeat_, get_fields<Heartbeat>(fields).time); break;
  case Layout<CallCost>::type: call_cost_ = get_fields<CallCost>(fields); break;
  case Layout<LeftOut>::type: add_to_totals(left_out_, get_fields<LeftOut>(fields)); break;
  case Layout<SessionEnd>::type:
  case Layout<ProcessEnd>::type: break;
  default: put_varint(other_records_, type); put_field(other_records_, fields);
  }
}

void Splitter::take_waits(std::string_view summary, std::string_view records) {
  for_each_record(records, [this](uint64_t type, std::string_view fields) {
    if (type != format::Layout<Wait>::type) return;
    const Wait wait = get_wait(fields);
    for (const ThreadId id : {wait.thread, wait.other})
      if (id != Wait::nobody && !std::exchange(tracks_[id].is_listed, true))
        writer_->write(tracks_[id].thread);
  });
  writer_->write_block(format::waits_block, summary, records);
}

void Splitter::take_chunk(const format::ChunkSummary& summary, std::string_view body) {
  if (limits_.size && part_has_calls_ && part_size_ + body.size() > limits_.size) cut();
  Track& track = tracks_[summary.thread];
  // Not before now, since a filter may have held back an entry from before the cut.
  if (track.chunks == 0) reopen_calls(track, std::min(track.time, summary.start));
  send_chunk(track, summary, body);
  part_has_calls_ = true;

  const ChunkDecoder chunk(summary, body, ChunkDecoder::Part::outline, UINT32_MAX);
  if (summary.depth != track.open_calls.size()) fail("a chunk is missing");
  track.open_calls.resize(summary.depth - chunk.outline().exits.size());
  std::ranges::copy(chunk.outline().open_after, std::back_inserter(track.open_calls));
  track.time = summary.start + summary.span;
}

void Splitter::send_chunk(Track& track, format::ChunkSummary summary, std::string_view body) {
  if (!std::exchange(track.is_listed, true)) {
    writer_->write(track.thread);
    writer_->flush();
  }
  summary.sequence = track.chunks++;
  std::string fields;
  put_fields(fields, summary);
  std::string block;
  put_block(block, format::BlockType::chunk, fields, body);
  part_size_ += block.size();
  sink_(block);
}

void Splitter::reopen_calls(Track& track, uint64_t time) {
  for (OpenCall& call : track.open_calls) {
    call.start = time;
    if (call.opening == Opening::called) call.opening = Opening::start_unknown;
  }
  send_open_calls(track, std::nullopt);
}

/// Sends their exits if there is an `end`, and otherwise their entries.
void Splitter::send_open_calls(Track& track, std::optional<uint64_t> end) {
  if (track.open_calls.empty()) return;
  bool is_wanted = !end;
  Writer writer([&](std::string_view block) {
    if (const auto header = parse_block_header(block); header && is_wanted)
      send_chunk(track, get_fields<format::ChunkSummary>(header->summary), block.substr(header->size()));
  });
  ChunkEncoder encoder(writer, track.thread.id);
  for (const OpenCall& call : track.open_calls) encoder.enter(call.function, call.start, call.opening);
  encoder.flush();
  if (!end) return;
  is_wanted = true;
  while (!encoder.open_calls().empty()) encoder.leave(*end, Ending::still_running);
  encoder.flush();
}

/// Each thread ends where the trace stops saying what it did. Returns the earliest such time.
uint64_t Splitter::end_part() {
  uint64_t earliest = UINT64_MAX;
  uint64_t latest = std::max(heartbeat_, session_.start_time);
  for (auto& [id, track] : tracks_) {
    if (track.chunks == 0) reopen_calls(track, track.time);
    track.time = std::max(track.time, heartbeat_);
    send_open_calls(track, track.time);
    if (!track.open_calls.empty()) earliest = std::min(earliest, track.time);
    latest = std::max(latest, track.time);
    track.chunks = 0;
    track.is_listed = false;
  }
  if (part_ == 1) writer_->write(in_other_parts());
  writer_->finish({SessionEnd::unknown_status, 0, latest});
  return std::clamp(earliest, session_.start_time, latest);
}

void Splitter::start_part() {
  part_size_ = 0;
  part_has_calls_ = false;
  writer_.emplace([this](std::string_view bytes) {
    part_size_ += bytes.size();
    sink_(bytes);
  });
  writer_->write(Property{"part", std::to_string(++part_)});
}

void Splitter::cut() {
  const uint64_t time = end_part();
  begin_part_();
  start_part();
  session_.start_wall_time += time - std::exchange(session_.start_time, time);
  writer_->write(session_);
  writer_->write(in_other_parts());
  if (call_cost_) writer_->write(*call_cost_);
  for (LeftOut omission : left_out_) {
    if (omission.subject.empty()) omission.count = 0; // That was of earlier parts.
    writer_->write(omission);
  }
  for_each_record(other_records_,
                  [this](uint64_t type, std::string_view fields) { writer_->write_encoded(type, fields); });
  writer_->flush();
}

} // namespace tracer::trace
