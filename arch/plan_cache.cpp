#include "arch/plan_cache.h"

#include "arch/common/code_reader.h"
#include "arch/common/stack_jumps.h"
#include "utils/error.h"
#include "utils/huge_pages.h"

#include <capstone/capstone.h>
#include <sys/stat.h>

#include <algorithm>
#include <mutex>
#include <set>

namespace tracer::arch {
namespace {

constexpr uint64_t cache_capacity = 256 << 20;
/// Less is planned about as quickly as it is looked up.
constexpr uint64_t least_cached_code = 128 << 10;

template <typename... Fields>
void put_fields(std::string& out, const Fields&... fields) {
  (out.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
}

/// Reasons are few, so each is spelt out only at its first use.
class ReasonTable {
public:
  void put(std::string& out, std::string_view reason) {
    const auto number = static_cast<size_t>(std::ranges::find(reasons_, reason) - reasons_.begin());
    put_fields(out, static_cast<uint8_t>(number));
    if (number < reasons_.size()) return;
    reasons_.push_back(reason);
    put_fields(out, static_cast<uint8_t>(reason.size()));
    out += reason;
  }

  std::string_view read(ByteReader& in) {
    const uint8_t number = in.u8();
    if (number > reasons_.size()) in.fail_here("unknown reason");
    if (number == reasons_.size()) reasons_.push_back(made_static(in.text(in.u8())));
    return reasons_[number];
  }

private:
  static std::string_view made_static(std::string_view text) {
    static std::mutex mutex;
    static std::set<std::string> texts;
    const std::lock_guard lock(mutex);
    return *texts.emplace(text).first;
  }

  std::vector<std::string_view> reasons_{""};
};

PlanCache::Scan scan_anew(const binary::ElfFile& file) {
  PlanCache::Scan scan{all_hook_sites(file), {}};
  scan.stack_jumps = find_stack_jumps(
      file, [&](const binary::Function& function) { return has_site_in(function, scan.sites); });
  return scan;
}

std::string encode_scan(const PlanCache::Scan& scan) {
  std::string out;
  put_fields(out, static_cast<uint32_t>(scan.stack_jumps.size()));
  for (const uint64_t jump : scan.stack_jumps) put_fields(out, jump);
  ReasonTable reasons;
  for (const auto& [address, hook, function, function_size, recipe, reason] : scan.sites) {
    put_fields(out, address, hook, function, function_size, recipe);
    reasons.put(out, reason);
  }
  return out;
}

std::optional<PlanCache::Scan> decode_scan(std::string_view bytes, const binary::ElfFile& file) try {
  PlanCache::Scan scan;
  auto& [sites, jumps] = scan;
  ByteReader in(as_bytes(bytes));
  for (const uint32_t count = in.u32(); jumps.size() < count;)
    if (code_around(file, jumps.emplace_back(in.u64())).size() == 0) return std::nullopt;
  reserve_large(sites, bytes.size() / (3 * sizeof(uint64_t) + sizeof(abi::Recipe)));
  ReasonTable reasons;
  while (!in.at_end()) {
    const HookSite site{in.u64(), in.read<abi::Hook>(),   in.u64(),
                        in.u64(), in.read<abi::Recipe>(), reasons.read(in)};
    if ((!sites.empty() && site.address <= sites.back().address) || site.hook > abi::Hook::cyg_profile ||
        code_around(file, site.address - 1).size() == 0 || site.function > site.address ||
        std::max(site.recipe.return_slot.base_register, site.recipe.frame_top.base_register) >= destination)
      return std::nullopt;
    sites.push_back(site);
  }
  return scan;
} catch (const Error&) {
  return std::nullopt;
}

/// Empty if the file isn't worth an entry, or this program can't be told from another build.
std::string describe_input(const binary::ElfFile& file, std::string_view purpose) {
  uint64_t code_size = 0;
  for (const binary::AddressRange range : code_ranges(file)) code_size += range.size();
  struct stat tool = {};
  if (code_size < least_cached_code || stat("/proc/self/exe", &tool) != 0) return {};

  std::string key(purpose);
  put_fields(key, tool.st_size, tool.st_mtim.tv_sec, tool.st_mtim.tv_nsec, tool.st_ino,
             cs_version(nullptr, nullptr));
  put_fields(key, file.machine(), file.entry_point());
  for (const binary::Segment& segment : file.segments()) {
    put_fields(key, segment.address, segment.executable);
    key += digest(file.bytes_at(segment.address, segment.file_size));
  }
  for (const binary::Section& section : file.sections()) {
    put_fields(key, section.addresses, section.executable, section.name.size());
    key += section.name;
  }
  std::string symbols;
  for (const binary::Function& function : file.functions()) {
    put_fields(symbols, std::array<uint64_t, 3>{function.address, function.size,
                                                2 * function.name.size() + function.is_thumb});
    symbols += function.name;
    if (symbols.size() < 64 << 10) continue;
    key += digest(as_bytes(symbols));
    symbols.clear();
  }
  return key + symbols;
}

} // namespace

PlanCache::PlanCache(std::string folder)
    : is_on_(!folder.empty()), entries_(std::move(folder), cache_capacity) {}

PlanCache::Scan PlanCache::scan(const binary::ElfFile& file) const {
  const std::string key = is_on_ ? describe_input(file, "sites") : "";
  if (key.empty()) return scan_anew(file);
  if (const auto bytes = entries_.find(key))
    if (auto known = decode_scan(*bytes, file)) return std::move(*known);
  Scan found = scan_anew(file);
  entries_.keep(key, encode_scan(found));
  return found;
}

std::string PlanCache::key_of(const binary::ElfFile& file, std::span<const uint64_t> functions) const {
  const std::string input = is_on_ && !functions.empty() ? describe_input(file, "verdicts") : "";
  if (input.empty()) return {};
  return input + digest({reinterpret_cast<const uint8_t*>(functions.data()), functions.size_bytes()});
}

std::optional<PlanCache::Verdicts> PlanCache::find_verdicts(const std::string& key, size_t count) const try {
  const std::optional<std::string> bytes = key.empty() ? std::nullopt : entries_.find(key);
  if (!bytes) return std::nullopt;
  Verdicts verdicts;
  ReasonTable reasons;
  ByteReader in(as_bytes(*bytes));
  while (verdicts.size() < count) verdicts.push_back({in.u32(), reasons.read(in)});
  return in.at_end() ? std::optional(std::move(verdicts)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

void PlanCache::keep_verdicts(const std::string& key, const Verdicts& verdicts) const {
  if (key.empty()) return;
  std::string bytes;
  ReasonTable reasons;
  for (const auto& [recipe_flags, refusal] : verdicts) {
    put_fields(bytes, recipe_flags);
    reasons.put(bytes, refusal);
  }
  entries_.keep(key, bytes);
}

} // namespace tracer::arch
