#include "binary/address_index.h"
#include "binary/clone_name.h"
#include "binary/demangle.h"
#include "binary/libraries.h"
#include "utils/error.h"
#include "utils/file.h"

#include <doctest/doctest.h>
#include <link.h>

#include <algorithm>
#include <random>

extern "C" int a_function_to_look_up(int value) { return value + 1; }

namespace tracer::binary {
namespace {

uint64_t own_bias() {
  uint64_t bias = 0;
  const auto take_first = [](dl_phdr_info* module, size_t, void* result) {
    *static_cast<uint64_t*>(result) = module->dlpi_addr;
    return 1;
  };
  dl_iterate_phdr(take_first, &bias);
  return bias;
}

TEST_CASE("a function is found by any address inside it") {
  const ElfFile self("/proc/self/exe");
  const uintptr_t thumb_bit = describe(self.machine()).has_thumb ? 1 : 0;
  const uint64_t address = (reinterpret_cast<uintptr_t>(a_function_to_look_up) & ~thumb_bit) - own_bias();
  const auto function = self.function_at(address + 2);
  REQUIRE(function);
  CHECK(function->name == "a_function_to_look_up");
  CHECK(function->address == address);
  CHECK(self.function_at(function->range().end).value_or(Function()).name != function->name);
  CHECK_FALSE(self.function_at(self.extent().end));
}

TEST_CASE("an index sorts and finds addresses, however they are spread") {
  std::mt19937_64 random(1); // NOLINT(cert-msc*): the same cases in each run.
  for (int round = 0; round < 200; round++) {
    const auto address = [&] { return random() >> (random() % 8 ? round % 64 : random() % 64); };
    std::vector<uint64_t> items(round % 50);
    std::ranges::generate(items, address);
    const AddressIndex index(items, std::identity());
    std::vector<uint64_t> sorted;
    for (const uint32_t position : index.order(items, std::identity(), std::less()))
      sorted.push_back(items[position]);
    REQUIRE(std::ranges::is_sorted(sorted));
    REQUIRE(std::ranges::is_permutation(sorted, items));
    items.insert(items.end(), {0, UINT64_MAX, address(), address()});
    for (const uint64_t wanted : items) {
      const auto after = std::ranges::upper_bound(sorted, wanted);
      REQUIRE(index.last_at_or_before<uint64_t>(sorted, wanted, std::identity()) ==
              (after == sorted.begin() ? nullptr : &after[-1]));
    }
  }
}

TEST_CASE("a program's libraries are found without running it") {
  const ElfFile self("/proc/self/exe");
  CHECK_FALSE(self.is_static());
  CHECK_FALSE(self.is_instrumented());
  const NeededLibraries libraries = find_needed_libraries(self, {});
  CHECK(libraries.missing.empty());
  CHECK(std::ranges::any_of(
      libraries.found, [](const ElfFile& file) { return file.exported_function("getpid").has_value(); }));
}

TEST_CASE("what is no whole ELF header is refused by name") {
  const std::string header = read_file("/proc/self/exe").substr(0, 64);
  CHECK_THROWS_WITH_AS(ElfFile(as_bytes("#!/bin/sh"), "script"), "script is not an ELF file", Error);
  CHECK_THROWS_WITH_AS(ElfFile(as_bytes(header).first(20), "cut"), doctest::Contains("cut is damaged"),
                       Error);
  CHECK_FALSE(ElfFile::try_open("/dev/null"));
}

TEST_CASE("short names have no hash, parameters or generic arguments") {
  const std::pair<std::string_view, std::string_view> names[] = {
      {"main", "main"},
      {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
      {"_ZN1AD2Ev", "A::~A"},
      {"_ZN1AplERKS_", "A::operator+"},
      {"_ZZ4mainENKUlvE_clEv", "main::$_0::operator()"},
      {"_Z1fi.constprop.0", "f"},
      {"work.constprop.0.isra.0", "work"},
      {"work.llvm.8061729173", "work"},
      {"work.part.0", "work.part.0"},
      {"main.isra", "main.isra"},
      {"_ZN5dummy1f17h0123456789abcdefE", "dummy::f"},
      {"_RNvCs4Edqu6rIBXX_5dummy1f", "dummy::f"},
      {"_RINvNtCsgEmfK2I1SDS_4core4hint9black_boxuECs3jjTgff1xLk_5dummy", "core::hint::black_box"},
      {"_ZN3foo", "_ZN3foo"}};
  for (const auto& [symbol, name] : names) CHECK(demangle(symbol, Demangle::simple) == name);
  CHECK(demangle("_ZN1AplERKS_", Demangle::full) == "A::operator+(A const&)");
  CHECK(demangle("_ZN1AplERKS_", Demangle::none) == "_ZN1AplERKS_");
}

TEST_CASE("a clone's suffixes say what it is a copy of") {
  const CloneName part = parse_clone_name("f.lto_priv.0.part.0.constprop.1.isra.0");
  CHECK(part.function == "f");
  CHECK(part.specialised_from == "f.lto_priv.0.part.0");
  CHECK_FALSE(part.is_whole());
  CHECK(parse_clone_name("f.part.0").has_own_signature());
  CHECK_FALSE(parse_clone_name("f.llvm.123").has_own_signature());
  for (const char* symbol : {"f.cold", "f.cold.1", "f.isra.0.cold"})
    CHECK(parse_clone_name(symbol).is_fragment);
  for (const char* symbol :
       {"", ".cold", "f.", "f.1", "_ZN20core..part..Split$GT$4next17h01E", "a..cold_path"})
    CHECK(parse_clone_name(symbol).function == symbol);
}

TEST_CASE("a symbol that would expand without bound stays as it is") {
  std::string symbol = "_Z1f1A1BIS_S_E";
  for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXY"))
    symbol += fmt::format("S0_IS{0}_S{0}_E", previous);
  CHECK(demangle(symbol.substr(0, 25), Demangle::full) == "f(A, B<A, A>, B<B<A, A>, B<A, A> >)");
  CHECK(demangle(symbol, Demangle::full) == symbol);
}

} // namespace
} // namespace tracer::binary
