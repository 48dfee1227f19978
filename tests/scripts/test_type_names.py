"""The broker and the SDKs share one binary and one namespace, and the linker silently merges types of one name."""

import re
from collections import defaultdict

from support.commands import ROOT

NAMESPACE = re.compile(r"namespace ([\w:]*) ?\{$")
TYPE = re.compile(r"(?:class|struct|enum class) (?:\[\[\w+\]\] )?(\w+)(?: final)?(?: : | \{)")


def types_in(text):
    """The full names of the types that other files can see. It relies on clang-format's layout."""
    namespaces = []
    for line in text.splitlines():
        if opened := NAMESPACE.match(line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := TYPE.match(line)) and all(namespaces):
            yield "::".join([*namespaces, defined[1]])


def test_types_are_found_outside_anonymous_namespaces():
    text = "namespace a {\nclass B;\nnamespace {\nstruct C {\n}  // namespace\nclass D final : public B {\n"
    assert list(types_in(text)) == ["a::D"]


def test_no_two_types_share_a_name():
    files = defaultdict(list)
    for folder in ["broker", "cli", "consumer", "producer", "protocol"]:
        for file in [*(ROOT / folder).rglob("*.h"), *(ROOT / folder).rglob("*.cc")]:
            for name in types_in(file.read_text()):
                files[name].append(str(file.relative_to(ROOT)))
    assert "braid::NodeConfig" in files
    assert {name: places for name, places in files.items() if len(places) > 1} == {}
