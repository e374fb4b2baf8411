#include "trace/file_index.h"

#include "trace/catalog_builder.h"
#include "trace/decoding.h"
#include "trace/encoding.h"
#include "trace/wait_blocks.h"
#include "utils/error.h"

namespace tracer::trace {
namespace {

constexpr size_t longest_header = format::block_header_size + format::max_summary_size;

class Scanner {
public:
  Scanner(const Input& input, FileIndex& index) : input_(input), index_(index), builder_(index) {}

  void check_file_header(const std::string& name) {
    const std::string header = input_.read(0, format::file_header_size);
    if (header.empty()) fail("{} is empty, so it is not a trace; record it again with `tracer record`", name);
    const bool has_magic = format::magic.starts_with(header.substr(0, format::magic.size()));
    if (has_magic && header.size() < format::file_header_size)
      fail("{} is truncated inside its header; record it again with `tracer record`", name);
    if (has_magic) {
      const uint32_t version = ByteReader(as_bytes(header).subspan(format::magic.size())).u32();
      if (header == file_header(version)) return check_version(version, name);
    }
    if (!has_magic && !parse_block_header(input_.read(format::file_header_size, longest_header)))
      fail("{} is not a trace; make one with `tracer record`, or name another with -d", name);
    index_.damage.add(0, header.size(),
                      fmt::format("the file header; assuming format version {}", format::version));
  }

  void scan_blocks() {
    for (uint64_t offset = format::file_header_size; offset < input_.size();) offset = scan_block(offset);
    builder_.finish();
  }

private:
  static void check_version(uint32_t version, const std::string& name) {
    if (version > format::version)
      fail("{} has trace format version {}, and this tracer reads up to version {}; open it with a newer "
           "tracer",
           name, version, format::version);
  }

  /// Returns where the next block starts.
  uint64_t scan_block(uint64_t offset) {
    const std::string bytes = input_.read(offset, longest_header);
    const std::optional<BlockHeader> header = parse_block_header(bytes);
    if (!header) return skip_damage(offset, bytes);
    const uint64_t body_offset = offset + header->size();
    const uint64_t end = body_offset + header->body_size;
    if (end > input_.size()) return cut_at(offset);
    const bool is_chunk = header->type == format::BlockType::chunk;
    try {
      if (is_chunk)
        builder_.add_chunk({get_fields<format::ChunkSummary>(header->summary), body_offset, header->body_size,
                            header->body_checksum});
      else
        read_body(*header, body_offset);
    } catch (const Error& error) {
      const char* lost = is_chunk ? "some calls are missing, so counts are partial"
                                  : "some names or other details are missing";
      index_.damage.add(offset, end - offset, fmt::format("{} ({})", lost, error.what()));
    }
    return end;
  }

  void read_body(const BlockHeader& header, uint64_t offset) {
    const std::string body = input_.read(offset, header.body_size);
    if (checksum(body) != header.body_checksum) fail("wrong checksum");
    if (header.type == format::waits_block) {
      std::shared_ptr<WaitBlocks>& waits = index_.catalog.waits;
      if (!waits) waits = std::make_shared<WaitBlocks>(input_);
      return waits->add({get_fields<format::WaitsSummary>(header.summary), offset, header.body_size});
    }
    if (header.type != format::BlockType::records) return; // From a later release.
    builder_.add_records(unpack_records(body));
  }

  uint64_t cut_at(uint64_t offset) {
    index_.cut_bytes = input_.size() - offset;
    return input_.size();
  }

  uint64_t skip_damage(uint64_t offset, std::string_view bytes) {
    const uint64_t next = find_block(offset + 1);
    const bool is_cut_header = next == input_.size() && bytes.size() < longest_header &&
                               format::block_marker.starts_with(bytes.substr(0, format::block_marker.size()));
    if (is_cut_header) return cut_at(offset);
    index_.damage.add(offset, next - offset,
                      "the calls or names in them are missing, so counts may be partial");
    return next;
  }

  /// The offset of the first sound block header from `offset` on, or the input's size.
  uint64_t find_block(uint64_t offset) const {
    constexpr size_t stride = 16 << 10;
    for (; offset < input_.size(); offset += stride) {
      const std::string window = input_.read(offset, stride + longest_header);
      for (size_t at = 0; (at = window.find(format::block_marker, at)) < stride; ++at)
        if (parse_block_header(std::string_view(window).substr(at))) return offset + at;
    }
    return input_.size();
  }

  const Input& input_;
  FileIndex& index_;
  CatalogBuilder builder_;
};

} // namespace

FileIndex index_file(const Input& input, const std::string& name) {
  FileIndex index;
  index.catalog.name = name;
  index.catalog.format = fmt::format("tracer, version {}", format::version);
  index.catalog.size = input.size();
  Scanner scanner(input, index);
  scanner.check_file_header(name);
  scanner.scan_blocks();
  return index;
}

} // namespace tracer::trace
