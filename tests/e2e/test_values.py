"""Arguments and results: -a, -A and -R."""
import json
import re
import stat

import pytest

from harness import process
from harness.paths import PROGRAMS, ROOT
from harness.targets import AARCH64, X86_64

RUST_HOOK = "-Z instrument-mcount"


def shown(call):
    text = f"{call.name}({call.arguments})" + f" = {call.result}" * bool(call.result)
    return re.sub(r"0x[0-9a-f]{6,}", "ADDRESS", text)


def trace_sample(tracer, source, how, target):
    """The calls as the comments in a sample have them, and as they were recorded."""
    program = tracer.build(f"values/{source}", how, target)
    tracer.record("-a", *["-P", "."] * ("-pg" not in how and RUST_HOOK not in how), program)
    replay = tracer.replay("-F", r"^(\w+::)?main$", "-D", "3")
    calls = {call.name: shown(call) for call in reversed(replay.calls())}
    expected = re.findall(r"// => (.*)", (PROGRAMS / "values" / source).read_text())
    refused = re.findall(r"^# patches of (\S+) ", tracer.output("info"), re.M)
    patched = [line for line in expected if line.split("(")[0] not in refused]
    assert len(patched) >= len(expected) - 1
    assert patched
    return patched, [calls.get(line.split("(")[0], "") for line in patched]


def fill_in(expected, actual):
    """Takes each `?` for the right value."""
    return [line if re.fullmatch(re.escape(text).replace(r"\?", ".+"), line) else text
            for line, text in zip(expected, actual)]


def check_kinds(tracer, source, how, target, may_be_unavailable):
    expected, actual = trace_sample(tracer, source, how, target)
    if may_be_unavailable:
        assert sum("?" in line for line in actual) < len(actual) / 2, actual
        actual = fill_in(expected, actual)
    assert actual == expected


@pytest.mark.parametrize("flags", ["-O0 -pg", "-O2 -pg", "-O2"])
@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_c(tracer, target, compiler, flags):
    check_kinds(tracer, "kinds.c", f"{compiler} -g {flags}", target, flags == "-O2 -pg")


def test_room_for_a_patch_hides_neither_values_nor_lines(tracer, target):
    how = "cc -g -O2 -ffunction-sections -fpatchable-function-entry=5"
    check_kinds(tracer, "kinds.c", how, target, False)
    assert re.search(r"main \[.*kinds.c:\d+", tracer.output("report", "--srcline"))


@pytest.mark.parametrize("flags", ["-O0 -pg", pytest.param("-O2", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("compiler", ["c++", "clang++"])
def test_cxx(tracer, target, compiler, flags):
    check_kinds(tracer, "kinds.cpp", f"{compiler} -std=c++17 -g {flags}", target, False)


@pytest.mark.parametrize("flags", [RUST_HOOK, f"-O {RUST_HOOK}",
                                   pytest.param("", marks=pytest.mark.exhaustive),
                                   pytest.param("-O", marks=pytest.mark.exhaustive)])
def test_rust(tracer, target, flags):
    check_kinds(tracer, "kinds.rs", f"rustc -g {flags}", target, flags == f"-O {RUST_HOOK}")


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-g -gsplit-dwarf", "-g -gz", "-g -mfentry"])
def test_other_builds(tracer, flags):
    check_kinds(tracer, "kinds.c", f"cc -pg {flags}", X86_64, False)


@pytest.mark.parametrize("how", ["cc -O0 -pg", "cc -O2 -pg", "cc -O2", "clang -O0 -pg"])
def test_ms_abi_gives_no_wrong_value(tracer, how):
    expected, actual = trace_sample(tracer, "ms_abi.c", f"{how} -g", X86_64)
    assert fill_in(expected, actual) == expected


@pytest.mark.parametrize("flags", [RUST_HOOK, f"-O {RUST_HOOK}"])
def test_extern_c_in_rust_gives_no_wrong_value(tracer, target, flags):
    expected, actual = trace_sample(tracer, "extern_c.rs", f"rustc -g {flags}", target)
    assert fill_in(expected, actual) == expected
    if flags == RUST_HOOK:
        assert not [line for line in actual if "?" in line and re.search("::(native|large)", line)]


def test_bad_pointers_and_long_strings(tracer, target):
    tracer.record("-a", tracer.build("values/bad_pointers.c", "cc -g -pg", target))
    calls = tracer.replay().find("take")
    assert [call.arguments for call in calls] == [call.result for call in calls]
    assert [re.sub(r"0x\w\w+", "ADDRESS", call.arguments) for call in calls] == [
        "<unreadable 0x1>", "<unreadable ADDRESS>", "<unreadable ADDRESS>", '"aaa"...', f'"{"a" * 128}"...',
        f'"{"a" * 128}"']


@pytest.mark.release_only
def test_memory_that_was_readable_can_go(tracer, target):
    tracer.record("-A", "there;gone", tracer.build("values/vanishing.c", "cc -g -pg -pthread -w", target))
    replay = tracer.replay()
    assert [call.arguments for call in replay.find("there")] == ['"here"'] * 17
    assert [call.arguments.split()[0] for call in replay.find("gone")] == ["<unreadable"] * 17


@pytest.mark.release_only
@pytest.mark.parametrize("flags, way", [
    ("", "data"), ("", "heap"), ("", "mapped filtered"), ("", "heap filtered"), ("-DBARE", "data"),
    ("-DBARE", "data filtered")])
def test_another_thread_can_take_any_page(tracer, flags, way):
    program = tracer.build("values/taken_meanwhile.c", f"cc -g -pg -pthread {flags}")
    tracer.record("-A", "take", "--no-libcall", "--no-event", program, *way.split())
    assert tracer.call_counts()["take"] == 20000


@pytest.mark.release_only
def test_a_page_can_go_by_the_programs_own_instruction(tracer, target):
    program = tracer.build("values/taken_meanwhile.c", "cc -g -pg -pthread -DBARE", target)
    tracer.record("-A", "take", program, "once")
    assert [call.arguments[:4] for call in tracer.replay().find("take")] == ['"xxx', "<unr"]


@pytest.mark.release_only
def test_a_signal_handler_can_take_the_page_that_is_being_read(tracer, target):
    program = tracer.build("values/taken_by_handler.c", "cc -g -pg", target)
    for memory in ("data", "mapped"):
        tracer.record("-A", "take;last", "--no-libcall", "--no-event", program, memory)
        assert tracer.replay("-F", "last").only("last").arguments.startswith('"xxx')


def check_mapped_file(tracer, result, is_read):
    replay = tracer.replay()
    assert result.out == str(int(is_read))
    assert [call.arguments for call in replay.find("in_memory")] == ['"memory"'] * 2
    in_file = ['""', *['"file"'] * 3] if is_read else ["<unreadable"] * 4
    assert [call.arguments.split()[0] for call in replay.find("in_file")] == [*in_file, "<unreadable"]


@pytest.mark.release_only
def test_a_mapped_file_is_read_by_the_kernel_or_not_at_all(tracer, target):
    program = tracer.build("values/mapped_file.c", "cc -g -pg", target)
    check_mapped_file(tracer, tracer.record("-A", "^in_", program), not target.qemu)


@pytest.mark.release_only
def test_under_a_filter_a_mapped_file_is_read_only_if_that_is_known_to_be_allowed(tracer):
    strict = [tracer.build("values/mapped_file.c", "cc -static").rename(tracer.folder / "strict"), "filtered"]
    lenient = tracer.build("toolchains/without_perf.c", "cc")
    program = tracer.build("values/mapped_file.c", "cc -g -pg")
    record = [tracer.path, "record", "--force", "-A", "^in_"]
    for words, is_read in (([*record, program, "filtered"], False), ([*strict, *record, program], False),
                           ([lenient, *record, program], True),
                           ([lenient, *record, program, "filtered"], False),
                           ([lenient, *record, *strict, program], False)):
        check_mapped_file(tracer, process.run(words, tracer.folder).check(), is_read)


@pytest.mark.release_only
def test_usual_strings_need_no_system_call(tracer):
    program = tracer.build("values/usual_strings.c", "cc -g -pg -pthread")
    tracer.record("-A", "take", "--no-libcall", program, "argument")
    texts = ["literal", "stack", "heap", "argument", "Operation not permitted"]
    assert [json.loads(call.arguments) for call in tracer.replay().find("take")] == texts * 4


def test_a_changed_signature_gives_no_wrong_value(tracer, target):
    source = """
        volatile int sink, source = 7;
        static __attribute__((noinline)) int changed(int unused, int constant, int kept) {
          sink = constant + kept;
          return kept + 1;
        }
        int main(void) { changed(source + 1, 3, source); changed(source + 1, 3, source); }"""
    for compiler in ("cc", "clang"):
        tracer.record("-a", "-P", ".", tracer.build_text("changed.c", source, f"{compiler} -g -O2", target))
        calls = [call for call in tracer.replay().calls() if call.name.startswith("changed")]
        assert len(calls) == 2
        assert re.fullmatch(r"(\?|8), (\?|3), 7 = (\?|8)", f"{calls[0].arguments} = {calls[0].result}")


def test_specs(tracer, target):
    register = {X86_64: "rsi", AARCH64: "x1"}.get(target, "r1")
    last_word = {X86_64: 3, AARCH64: 1}.get(target, 5)
    compiler = "clang" if target == AARCH64 else "cc"
    tracer.record("-A", "integers@arg1,arg2,arg3/i32,arg4/x8;mixed@arg1/s,fparg1,arg2/c,fparg2/64,arg3/p",
                  "-A", f"integers@arg9/u,arg1/u%{register},arg1%stack+{last_word}", "-A", "puts@plt",
                  "-R", "integers@retval/i32", "-R", "mixed@retval/f",
                  tracer.build("values/undescribed.c", f"{compiler} -pg", target))
    assert [shown(call) for call in tracer.replay("-F", "main").calls()] == [
        "main()", "integers(-5, ADDRESS, -1, 0xff, 9, 1193046, 9) = -1",
        "mixed(\"text\", 1.5, 'x', 2.5, &main) = 2.5", 'puts("hello")']


def test_a_tail_call_to_a_function_without_values_keeps_the_result(tracer, target):
    source = """
        __attribute__((noipa)) int ping(int n);
        __attribute__((noipa)) int pong(int n) { return ping(n - 1); }
        int ping(int n) { return n ? pong(n) : 42; }
        __attribute__((noipa)) int first(int n) { return ping(n + 1); }
        int main(void) { return ping(2) + first(2) + ping(2) + first(2) != 4 * 42; }"""
    tracer.record("-R", "first", "-P", ".", tracer.build_text("tail.c", source, "cc -g -O2", target))
    replay = tracer.replay()
    assert [shown(call) for call in replay.calls() if call.result] == ["first() = 42"] * 2
    assert len(replay.find("pong")) == 10


@pytest.mark.parametrize("option, text, complaint", [
    ("-A", "f@arg0", "a number from 1"), ("-A", "f@arg1/q", "no known format"), ("-A", "f@arg1/i12", "8, 16"),
    ("-A", "f@retval", "belongs to -R"), ("-R", "f@arg1", "belongs to -A"), ("-A", "@arg1", "no pattern"),
    ("-A", "f@arg1%r0", "register"), ("-A", "f(@arg1", "f("), ("-R", "f@retval%rax", "can't end")])
def test_a_wrong_spec_is_refused(tracer, option, text, complaint):
    result = tracer.run("record", option, text, tracer.build("values/undescribed.c"))
    assert result.status == 125 and not result.out and complaint in result.err


@pytest.mark.parametrize("how, words, advice", [
    ("cc -pg", ["-a"], "build with -g"), ("cc -pg -g1", ["-a"], "build with -g"),
    ("cc -g -finstrument-functions", ["-a"], "build with -pg"),
    ("cc -pg -g", ["-A", "mixde"], "did you mean mixed")])
def test_missing_values_are_explained(tracer, how, words, advice):
    assert advice in tracer.record(*words, tracer.build("values/undescribed.c", how)).err
    assert shown(tracer.replay().only("mixed")) == "mixed()"


def test_no_first_call_waits_for_its_values(tracer):
    tracer.record("-a", tracer.build("values/undescribed.c", "cc -g -pg"))
    replay = tracer.replay("-F", "main")
    assert shown(replay.only("puts")) == 'puts("hello") = 6'
    assert not replay.find("tracer:wait")


def test_only_functions_that_ran_are_said_to_lack_values(tracer):
    program = tracer.build_text("idle.c", "void idle(int x) {} int main(void) {}", "cc -pg")
    tracer.record("-a", program)
    assert re.findall(r"values of (\w+)", tracer.output("info")) == ["main"]


def test_the_cost_of_values_is_measured(tracer, target):
    tracer.record("-a", tracer.build("values/undescribed.c", "cc -g -pg", target))
    assert re.search(r"cost of values +: [\d.]+ ns for arguments", tracer.output("info"))


def test_many_calls_each_keep_their_own_values(tracer):
    """Enough to go round the ring, so that some values lie across its end."""
    source = """
        long mix(long n, const char* text) { return n * 3000000000000001; }
        int main(void) { for (int i = 0; i < 30000; i++) mix(i % 3000, "abcdefghijklmnopq" + i % 17); }"""
    tracer.record("-a", "--no-event", tracer.build_text("many.c", source, "cc -g -pg"))
    assert tracer.output("replay", "-F", "mix", "-f", "none").splitlines() == [
        f'mix({i % 3000}, "{"abcdefghijklmnopq"[i % 17:]}") = {i % 3000 * 3000000000000001};'
        for i in range(30000)]


def test_values_are_private_and_reach_the_readers(tracer):
    program = tracer.build("values/undescribed.c", "cc -g -pg")
    tracer.record("-a", "-F", "mixed", program)
    assert stat.S_IMODE((tracer.folder / "tracer.data").stat().st_mode) == 0o600
    assert shown(tracer.replay("--no-args").only("mixed")) == "mixed()"
    assert "2.5" in json.dumps([event.get("args") for event in
                                json.loads(tracer.output("dump", "--chrome"))["traceEvents"]])


def test_a_spec_for_an_exact_name_wins_over_a_pattern(tracer):
    program = tracer.build_text("exact.c",
                                "void f(int x) {} void g(int x) {} int main() { f(42); g(42); }")
    options = ["-A", "f@arg1/x32", "-A", "^[fg]$@arg1/i32", "-F", "f;g", "--no-event", "-f", "none", program]
    theirs = process.run(["uftrace", *options], tracer.folder).check().out
    assert tracer.output(*options).split() == theirs.split() == ["f(0x2a);", "g(42);"]


STORED = ['make("box", READ|RUN) = {name: "box", sizes: [5, -1], level: 5, {whole: 0, real: 0.0}}',
          'weigh({name: "box", sizes: [5, -1], level: 5, {whole: 0, real: 0.0}}, 0.5, ...) = 2.5',
          "apply(&twice, 21) = 42", "twice(21) = 42", "twice(-4) = -8"]


@pytest.mark.parametrize("options", [[], ["-t", "1ns"], ["-r", "0ns~"], ["--compensate"]])
def test_stored_bytes_are_read_by_their_layouts(tracer, options):
    replay = tracer.replay("-d", ROOT / "tests/data/format-1-values.data", *options)
    assert [shown(call) for call in replay.calls()] == ["main() = 0", *STORED]


@pytest.mark.parametrize("options", [["-C", "make|weigh|twice"], ["--ring", "64K", "-T", "main@snapshot"]])
def test_values_that_the_recorder_holds_back_stay_whole(tracer, options):
    tracer.record("-a", "--no-event", *options, tracer.build("values/stored.c", "cc -g -pg"))
    assert [shown(call) for call in tracer.replay("-F", "main").calls()] == ["main() = 0", *STORED]


def test_constants_of_the_c_library_and_variables_have_their_names(tracer, target):
    program = tracer.build("values/constants.c", "cc -pg", target)
    shown = tracer.output("-a", "-A", "show@arg1/p,arg2/o32", "-F", "main", program)
    written = re.findall(r"^  (\w+\(.*)\);$", (PROGRAMS / "values/constants.c").read_text(), re.M)
    assert len(written) > 10
    for call in written:
        assert call.replace(" | ", "|") in shown


def check_in_order(source, calls):
    """ANY in a comment stands for any text."""
    expected = re.findall(r"// => (.*)", (PROGRAMS / "values" / source).read_text())
    actual = [shown(call) for call in calls]
    filled = [line if re.fullmatch(re.escape(text).replace("ANY", ".*"), line) else text
              for text, line in zip(expected, actual)]
    assert actual == filled + expected[len(filled):]


def test_library_calls_show_errors_bytes_and_formats(tracer, target):
    tracer.record("-a", tracer.build("values/library.c", "cc -pg -fno-builtin -w", target))
    check_in_order("library.c", tracer.replay("-F", "main", "-H", "main|say|__errno_location").calls())


def test_pointers_show_what_they_lead_to(tracer, target):
    program = tracer.build("values/pointers.cpp", "c++ -g -pg", target)
    tracer.record("-a", "--no-libcall", program)
    replay = tracer.replay("-F", "^(serve|refer|count|partly|untouched|Counter::.*)$")
    check_in_order("pointers.cpp", replay.calls())
    tracer.record("-a", "--no-deref", program)
    assert shown(tracer.replay().find("serve")[0]) == "serve(ADDRESS) = &fallback"


@pytest.mark.release_only
def test_rust_references_are_followed_and_can_be_tested(tracer):
    source = """
        struct Job { id: u32, name: String }
        fn run(job: &Job, _raw: *const Job, tries: &u8) -> Result<u32, u8> {
            if job.id == 2 { Err(*tries) } else { Ok(job.name.len() as u32) }
        }
        fn main() {
            for id in 1..4 { let job = Job { id, name: "x".into() }; let _ = run(&job, &job, &7); }
        }"""
    tracer.record("-T", "job::run@auto-args", tracer.build_text("job.rs", source, f"rustc -g {RUST_HOOK}"))
    for condition in ("retval==Err", "job.id==2&&*tries==7", "retval.0==7"):
        assert shown(tracer.replay("-C", f"job::run@if:{condition}").only("run")) == (
            'job::run(ADDRESS -> {id: 2, name: "x"}, ADDRESS, ADDRESS -> 7) = Err(7)')


@pytest.mark.release_only
def test_errno_of_another_c_library_is_not_mistaken(tracer):
    source = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <unistd.h>
        int fail(void) { return close(-1) + 1; }
        int main(void) {
          chdir("absent");
          return ((int (*)(void))dlsym(dlmopen(LM_ID_NEWLM, "./libother.so", RTLD_NOW), "fail"))();
        }"""
    (tracer.folder / "other.c").write_text(source)
    for flags in ("-shared -fPIC -o libother.so", ""):
        process.run(["gcc", "-pg", "other.c", *flags.split()], tracer.folder).check()
    tracer.record("-a", "-l", "./a.out")
    assert [tracer.replay().only(name).result for name in ("chdir", "close")] == ["-1 ENOENT", "-1"]


@pytest.mark.release_only
def test_the_memory_of_a_device_is_not_read(tracer):
    is_refused = tracer.record("-A", "take", tracer.build("values/device.c", "cc -g -pg")).out == "1"
    assert ["->" not in call.arguments for call in tracer.replay().find("take")] == [is_refused] * 2


def test_stored_errors_formats_pointees_and_call_sites_are_read(tracer):
    """The file is `record -a --srcline -F main --no-event` of examples/settings.c."""
    stored = ["-d", ROOT / "tests/data/format-1-related-values.data"]
    replay = tracer.replay(*stored, "-C", 'printf;.@if:errno==ENOENT||retval~"Loads"')
    assert [shown(call) for call in replay.calls()[1:]] == [
        'load(ADDRESS -> {rank: 1, path: "examples/settings.c"}, &loaded -> 0) = 0',
        'read(3, ADDRESS, 12) = 12 "// Loads its"',
        'load(ADDRESS -> {rank: 2, path: "settings.local"}, &loaded -> 1) = -1',
        'open("settings.local", O_RDONLY) = -1 ENOENT', r'printf("%d of %d layers loaded\n", 1, 3) = 21']


@pytest.mark.release_only
@pytest.mark.parametrize("flags, expected", [("-g", ["warn(3, 4) = 7", "link(1, 2) = -1"]),
                                             ("-g0", ["warn()", "link()"])])
def test_a_library_may_reuse_a_name_of_the_c_library(tracer, flags, expected):
    program = tracer.build_text("names.c", """
        int warn(int level, int code), link(int from, int to), close(int fd);
        #ifdef OWN
        int warn(int level, int code) { return level + code; }
        int link(int from, int to) { return from - to; }
        #else
        int main(void) { close(-1); warn(3, 4); link(1, 2); }
        #endif""", "cc -fno-builtin -pg -L. -lown -Wl,-rpath,$ORIGIN",
                                libraries=[f"own -DOWN {flags}"])
    tracer.record("-a", "--no-event", program)
    calls = tracer.replay().only("main").children
    assert [shown(call) for call in calls] == ["close(-1) = -1 EBADF", *expected]


@pytest.mark.release_only
def test_fortified_calls_show_their_bytes(tracer):
    tracer.record("-a", tracer.build_text("fortified.c", """
        #include <stdio.h>
        #include <sys/socket.h>
        #include <unistd.h>
        int main(void) {
          char room[16];
          volatile size_t two = 2;
          FILE* file = fopen("file", "w+");
          fputs("abcdefgh", file);
          rewind(file);
          return fread(room, 3, two, file) + pread(fileno(file), room, two, 5) + recv(-1, room, two, 0) != 3;
        }""", "cc -O2 -pg -D_FORTIFY_SOURCE=2"))
    replay = tracer.replay()
    assert [replay.only(f"__{name}_chk").result for name in ("fread", "pread", "recv")] == [
        '2 "abcdef"', '2 "fg"', "-1 EBADF"]
