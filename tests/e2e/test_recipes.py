"""The commands in docs/instrumenting.md, run as they stand there."""
import pytest

from harness.make import copy_project, run_documented
from harness.paths import BUILD
from harness.process import run

pytestmark = pytest.mark.release_only


@pytest.mark.parametrize("heading, program", [("CMake", "traced/hello"), ("Meson", "traced/hello"),
                                              ("Make", "./hello"), ("musl", "./hello")])
def test_c_recipe(tracer, heading, program):
    copy_project("c", tracer.folder)
    run_documented("instrumenting.md", heading, tracer.folder, {"RUNTIME": str(BUILD / "lib/tracer/x86_64")})
    run([program], tracer.folder).check()
    tracer.record(program)
    assert tracer.replay().only("main").shape() == "main(answer)"


def test_cargo_recipe(tracer):
    copy_project("cargo", tracer.folder)
    (tracer.folder / "build.rs").unlink()
    run_documented("instrumenting.md", "Cargo", tracer.folder)
    tracer.record("traced/debug/greeter", "you")
    assert tracer.call_counts()["greeter::greet"] == 1
