#include "trace/writer.h"

namespace tracer::trace {

using Method = ColumnPacker::Method;

Writer::Writer(Sink sink, std::shared_ptr<Numbering> shared)
    : sink_(std::move(sink)), has_other_runs_(shared != nullptr),
      numbering_(shared ? std::move(shared) : std::make_shared<Numbering>()) {
  for (Numbering::Table* table : {&numbering_->modules, &numbering_->functions})
    table->of_earlier_runs.merge(table->of_this_run);
  if (numbering_->runs++ == 0) send(file_header());
}

void Writer::write_encoded(uint64_t type, std::string_view fields) {
  put_varint(records_, type);
  put_field(records_, fields);
  if (records_.size() >= records_per_block) flush();
}

/// Within a run no id is given twice, even if the records are alike.
template <typename Record>
uint32_t Writer::add_numbered(Numbering::Table& table, Record record) {
  if (has_other_runs_) {
    std::string description;
    put_fields(description, record);
    if (auto earlier = table.of_earlier_runs.extract(description))
      return table.of_this_run.insert(std::move(earlier)).position->second;
    table.of_this_run.emplace(std::move(description), table.count);
  }
  record.id = table.count++;
  write(record);
  return record.id;
}

ModuleId Writer::add_module(std::string path, std::string build_id, binary::Checksums checksums) {
  return add_numbered(numbering_->modules, Module{0, std::move(path), std::move(build_id), checksums});
}

FunctionId Writer::add_function(ModuleId module, uint64_t address, FunctionKind kind) {
  Numbering::Table& table = numbering_->functions;
  if (kind != FunctionKind::event) return add_numbered(table, Function{0, module, address, kind});
  write(Function{table.count, module, address, kind}); // Only their names tell events apart.
  return table.count++;
}

ThreadId Writer::add_thread(uint32_t tid, uint32_t pid, uint32_t parent_pid, std::string name) {
  write(Thread{numbering_->threads, tid, pid, parent_pid, std::move(name)});
  return numbering_->threads++;
}

FunctionId Writer::add_pseudo_function(PseudoKind kind, std::string_view label) {
  const FunctionId id = add_function(0, 0, FunctionKind::event);
  write(FunctionName{id, pseudo_name(kind, label)});
  return id;
}

void Writer::write_chunk(const RawChunk& chunk) {
  constexpr size_t most_unsent = 4;
  if (!records_.empty()) flush(); // Even an empty flush would wait for the compressor.
  if (!compressor_) return send_chunk(chunk);
  wait_until_unsent(most_unsent - 1);
  unsent_.push_back(
      compressor_->submit([this, summary = chunk.summary, outline = std::string(chunk.outline),
                           operations = std::string(chunk.operations), steps = std::string(chunk.steps),
                           extras = std::string(chunk.extras)] {
        send_chunk({summary, outline, operations, steps, extras});
      }));
}

void Writer::write_block(format::BlockType type, std::string_view summary, std::string_view records) {
  flush();
  body_.clear();
  packer_.put_column(body_, records, Method::text);
  send_block(type, summary);
}

void Writer::compress_in_background(const std::function<void()>& write_chunks) {
  compressor_.emplace(1); // One thread keeps the chunks in order.
  try {
    write_chunks();
    flush();
  } catch (...) {
    unsent_.clear();
    compressor_.reset();
    throw;
  }
  compressor_.reset();
}

void Writer::wait_until_unsent(size_t count) {
  for (; unsent_.size() > count; unsent_.pop_front()) unsent_.front().result.get();
}

void Writer::send_chunk(const RawChunk& chunk) {
  body_.clear();
  put_field(body_, chunk.outline);
  packer_.put_column(body_, chunk.operations, Method::calls);
  packer_.put_column(body_, chunk.steps, Method::entropy);
  const Method for_extras = chunk.summary.attachments > 0 ? Method::text : Method::entropy;
  packer_.put_column(body_, chunk.extras, for_extras);
  std::string summary;
  put_fields(summary, chunk.summary);
  send_block(format::BlockType::chunk, summary);
  calls_written_ += chunk.summary.calls;
}

void Writer::flush() {
  wait_until_unsent(0);
  if (records_.empty()) return;
  body_.clear();
  packer_.put_column(body_, records_, Method::text);
  if (records_.size() > body_.size() * format::max_records_ratio) {
    body_.clear();
    packer_.put_column(body_, records_, Method::store);
  }
  records_.clear();
  send_block(format::BlockType::records, {});
}

void Writer::finish(const SessionEnd& end) {
  flush(); // A block of its own, so that cutting off the file's last bytes loses nothing else.
  write(end);
  flush();
}

void Writer::send_block(format::BlockType type, std::string_view summary) {
  block_.clear();
  put_block(block_, type, summary, body_);
  send(block_);
}

void Writer::send(std::string_view bytes) {
  sink_(bytes);
  bytes_written_ += bytes.size();
}

} // namespace tracer::trace
