"""Programs give the same trace, whichever way their compiler, linker and packager have laid them out."""
import re
import struct

import pytest

from harness.paths import PROGRAMS
from harness.process import run
from harness.targets import ARMV7, THUMB
from test_symbols import QUIET, SHAPE, sh, strip

release_only = pytest.mark.release_only
VALUES = ['twice(21) = 42;', 'sum({x: 40, y: 2}, "so") = 42;']
ZSTD = "objcopy --compress-debug-sections=zstd"


def build_two_units(tracer, compiler, afterwards=":"):
    source = PROGRAMS / "toolchains/twice.c"
    sh(tracer, f"{compiler} -pg -c {source} -o $PWD/one.o; {compiler} -pg -DSECOND -c {source} -o two.o;"
               f"{compiler} one.o two.o -o p; {afterwards}; rm -f *.dwo")


def shown_values(tracer, *words, env=None):
    shown = tracer.run("-a", *QUIET, "-f", "none", "--srcline", *words, env=env).check().out
    return re.findall(r"^  (\S.*;) /\* \S*twice.c:\d+ from \S*twice.c:\d+ \*/", shown, re.M)


@pytest.mark.parametrize("compiler, afterwards", [
    ("gcc -g", f"{ZSTD} p"),
    pytest.param("gcc -g -pg -flto", ":", marks=release_only),
    ("gcc -gdwarf-4 -gsplit-dwarf", "dwp -e p"),
    ("clang -O1 -gdwarf-5 -gsplit-dwarf", f"llvm-dwp one.dwo two.dwo -o p.dwp; {ZSTD} p; {ZSTD} p.dwp"),
    pytest.param("arm-linux-gnueabihf-gcc -O1 -gdwarf-4 -gsplit-dwarf", "llvm-dwp one.dwo two.dwo -o p.dwp",
                 marks=release_only)], ids=["zstd", "lto", "dwp", "both", "arm"])
def test_packed_dwarf_gives_values_and_lines(tracer, compiler, afterwards):
    build_two_units(tracer, compiler, afterwards)
    assert shown_values(tracer, "./p") == VALUES


def test_a_damaged_package_costs_only_the_values(tracer):
    build_two_units(tracer, "gcc -gdwarf-4 -gsplit-dwarf", "dwp -e p")
    whole = (tracer.folder / "p.dwp").read_bytes()
    sections = sh(tracer, "readelf -SW p.dwp")
    index = re.search(r"cu_index +\w+ +\w+ (\w+) (\w+)", sections)
    start, size = int(index[1], 16), int(index[2], 16)
    for at in (start + 4, start + 8, start + 12, start + size - 4):
        (tracer.folder / "p.dwp").write_bytes(whole[:at] + b"\xff" * 4 + whole[at + 4:])
        assert "left out functions' values" in tracer.record("-a", *QUIET, "./p").err
        assert tracer.replay().only("main").shape() == "main(twice sum)"


def test_names_come_from_gnu_debugdata(tracer):
    strip(tracer)
    sh(tracer, "cp dummy bare; objcopy --only-keep-debug full/dummy mini; strip -g mini; xz mini;"
               "objcopy --add-section .gnu_debugdata=mini.xz dummy;"
               "head -c 200 mini.xz >cut; objcopy --add-section .gnu_debugdata=cut bare")
    assert "stripped" not in tracer.record(*QUIET, "./dummy").err
    assert tracer.replay().only("main").shape() == SHAPE
    tracer.record(*QUIET, "./bare")
    assert "<bare+0x" in tracer.output("replay")


@release_only
def test_debug_files_come_from_debuginfod(tracer):
    build_two_units(tracer, "gcc -g")
    folder = "server/buildid/" + re.search(r"Build ID: (\w+)", sh(tracer, "readelf -n p"))[1]
    sh(tracer, f"mkdir -p {folder}; objcopy --only-keep-debug p {folder}/debuginfo; strip p")
    server = {"DEBUGINFOD_URLS": f"file://{tracer.folder}/server",
              "DEBUGINFOD_CACHE_PATH": str(tracer.folder / "cache")}
    tracer.record("./p")
    assert "twice" not in tracer.output("replay")
    assert "twice()" in tracer.run("replay", env=server).check().out
    sh(tracer, "rm -r cache")
    assert shown_values(tracer, "./p", env=server) == VALUES
    asked_for = [path.name for path in (tracer.folder / "cache").iterdir() if path.is_dir()]
    assert asked_for == [folder.split("/")[-1]], "the libraries aren't traced"


@release_only
@pytest.mark.parametrize("flags", ["", "-flto"])
def test_fortran_gets_no_values_and_c_beside_it_does(tracer, flags):
    (tracer.folder / "f.f90").write_text("integer function twice(n)\ntwice = 2 * n\nend function\n")
    (tracer.folder / "c.c").write_text("int twice_(int*); int main(int n) { return twice_(&n) != 2; }")
    sh(tracer, f"gfortran -g -pg {flags} f.f90 c.c -o p")
    shown = tracer.run("-a", *QUIET, "-f", "none", "./p").check()
    assert shown.out.splitlines() == ["main(1) {", "  twice_();", "} = 0; /* main */"]
    assert "(twice_): only the conventions of C, C++ and Rust" in shown.err


@release_only
def test_jump_slots_may_have_addends(tracer):
    """As with -z mark-plt, which Debian 12's linkers lack."""
    program = tracer.build("patch/imports.c", "clang -O2 -pg")
    image = bytearray(program.read_bytes())
    table = re.search(r"'.rela.plt' at offset 0x(\w+) contains (\d+)", sh(tracer, "readelf -r imports"))
    for entry in range(int(table[2])):
        struct.pack_into("<Q", image, int(table[1], 16) + 24 * entry + 16, 0x1030 + 16 * entry)
    program.write_bytes(image)
    tracer.record(program)
    counts = tracer.call_counts()
    assert (counts["main"], counts["puts"]) == (1, 1)


@release_only
def test_64_bit_time_keeps_the_names_and_values_of_library_calls(tracer):
    program = tracer.build_text("clock.c", """#include <sys/stat.h>
        #include <time.h>
        int main(void) {
          struct tm day = {.tm_year = 200, .tm_mday = 1};
          clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
          stat("absent", &(struct stat){0}), mktime(&day);
        }""", "cc -pg -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64", THUMB)
    shown = tracer.run("-a", "-F", "clock_gettime;stat;mktime", "--no-event", "-f", "none", program,
                       env={"TZ": "UTC"}).check().out
    assert re.sub("0x[0-9a-f]+", "P", shown).splitlines()[1:] == [
        'stat("absent", P) = -1 ENOENT;', "mktime(P) = 4102444800;"]
    assert re.match(r"clock_gettime\(\w+, 0x\w+\) = 0;", shown)


def test_a_module_may_be_named_by_the_link_that_starts_it(tracer):
    (tracer.folder / "link").symlink_to(tracer.build("core/dummy.c", "cc"))
    tracer.record(*QUIET, "-P", "^[f;g]$@link", "-H", "g@link", "./link")
    assert tracer.call_counts() == {"f": 1}


@release_only
@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_patching_works_under_thread_sanitizer(tracer, compiler):
    program = tracer.build_text("shared.c", "int n; void f(void) { n++; } int main(void) { f(); return !n; }",
                                f"{compiler} -fsanitize=thread")
    run(["setarch", "-R", tracer.path, "record", *QUIET, "-P", "main;f", program], tracer.folder).check()
    assert tracer.replay().only("main").shape() == "main(f)"


@release_only
@pytest.mark.parametrize("arm, how", [(THUMB, "cc"), (ARMV7, "cc -fno-pie -no-pie")], ids=str)
def test_main_is_patched_in_a_stripped_arm_program_without_unwind_tables(tracer, arm, how):
    strip(tracer, how, arm)
    tracer.record(*QUIET, "-P", ".", "./dummy")
    assert tracer.call_counts("--with-syms", "full")["main"] == 1


def test_record_says_when_part_of_a_program_lacks_instrumentation(tracer):
    (tracer.folder / "part.c").write_text("int crunch(int x) { return x; } int digest(void) { return 0; }")
    sh(tracer, f"cc -c part.c; cc -pg {PROGRAMS}/core/dummy.c part.o -o p")
    assert "no instrumentation, so functions such as crunch don't show" in tracer.record("./p").err
    assert "warning" not in tracer.record("-P", ".", "./p").err


@release_only
def test_a_static_standard_library_is_no_missing_instrumentation(tracer):
    program = tracer.build_text("throws.cpp", "int main() { try { throw new int; } catch (int*) {} }",
                                "c++ -pg -static-libstdc++ -static-libgcc")
    assert "warning" not in tracer.record(program).err


@release_only
def test_calls_through_an_unknown_kind_of_plt_entry_are_reported(tracer):
    program = tracer.build("patch/imports.c", "clang -fuse-ld=lld -Wl,-z,now -O2 -pg")
    assert "library calls" not in tracer.record(program).err
    start = int(re.search(r"<puts@plt> \(File Offset: 0x(\w+)\):", sh(tracer, "objdump -dF imports"))[1], 16)
    image = bytearray(program.read_bytes())
    distance, = struct.unpack_from("<i", image, start + 2)
    # jmp *slot(%rip) becomes: lea slot(%rip), %r11; jmp *(%r11)
    image[start:start + 10] = b"\x4c\x8d\x1d" + struct.pack("<i", distance - 1) + b"\x41\xff\x23"
    program.write_bytes(image)
    assert "left out library calls (puts): its PLT entry" in tracer.record(program).err


@release_only
def test_a_seccomp_filter_is_named_where_it_refuses_perf_events(tracer):
    container = tracer.build("toolchains/without_perf.c", "cc")
    for words in (["record", tracer.build("core/dummy.c")], ["doctor"]):
        result = run([container, tracer.path, *words], tracer.folder).check()
        assert "seccomp profile" in result.out + result.err and "sysctl" not in result.out + result.err
