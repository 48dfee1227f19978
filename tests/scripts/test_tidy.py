"""scripts/tidy.py with the project's .clang-tidy, on a unity build of two small files."""

import shutil
import subprocess
import sys

import pytest

from support.commands import ROOT

PROJECT = "cmake_minimum_required(VERSION 3.25)\nproject(sample CXX)\nadd_library(sample one.cc two.cc)\n"


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "a project"
    root.mkdir()
    shutil.copy(ROOT / ".clang-tidy", root)
    (root / "CMakeLists.txt").write_text(PROJECT)
    (root / "one.h").write_text("#pragma once\nint One();\n")
    (root / "one.cc").write_text('#include "one.h"\nint One() { return 1; }\n')
    (root / "two.cc").write_text("int Two() { return 2; }\n")
    options = ["-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(["cmake", "-G", "Ninja", "-S", root, "-B", root / "build", *options], check=True)
    return root


def tidy(root):
    command = [sys.executable, ROOT / "scripts/tidy.py", "--passed", root / "passed", root / "build"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("file", ["two.cc", "one.h"])
def test_a_batch_that_passed_is_skipped_until_a_fault_is_planted(project, file):
    first, second = tidy(project), tidy(project)
    assert (first.returncode, second.returncode) == (0, 0), first.stdout + first.stderr
    assert "passed in" in first.stdout
    assert "passed in" not in second.stdout

    with (project / file).open("a") as source:
        source.write("inline double half_of(int count) { return 1.0 * (count / 2); }\n")
    for _ in range(2):  # A failure is not remembered as a pass.
        result = tidy(project)
        assert result.returncode == 1
        assert f"{file}:" in result.stdout
        assert "bugprone-integer-division" in result.stdout
        assert "readability-identifier-naming" in result.stdout
