"""What is read from sources and from compilers' messages without running a compiler."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spvbuild.compilers.messages import parse_messages
from spvbuild.sources.macros import MacroUses
from spvbuild.sources.references import find_references
from spvbuild.sources.snapshot import Snapshot

gaps = st.lists(st.sampled_from([" ", "\n", "\t", "/* ; */", "// ;\n", "\\\n"]), max_size=3).map("".join)


@given(st.sampled_from(["import", "__import", "__include", "implementing"]), gaps, gaps, gaps, gaps)
def test_an_import_is_found_however_it_is_spaced(keyword, a, b, c, d):
    text = f"__exported {keyword} {a}lights{b}.{c}area_light{d};"
    assert find_references(text.encode()) == ['"lights/area_light.slang', '"lights/area-light.slang']


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('import "../a_b.slang";', ['"../a_b.slang']),
        ('import"a/b";', ['"a/b.slang']),
        ("#if __has_include(<a.h>)", ["<a.h"]),
        ("important x; reimport y; float importance;", []),
    ],
)
def test_references(text, expected):
    assert find_references(text.encode()) == expected


def test_a_name_split_as_only_dxc_allows_counts():
    assert MacroUses([b"LEV\\ \nEL\n"]).relevant((("LEVEL", "1"), ("OTHER", "1"))) == (("LEVEL", "1"),)


@pytest.mark.parametrize(
    "log",
    [
        "In file included from b.hlsl:1:\n./s/a (1).h:3:7: error: no 'y'\n  return y;\n         ^\n",
        "s/a (1).h(3): error 30015: no 'y'\n  return y;\n         ^\n",
        "error[E30015]: undefined\n --> s/a (1).h:3:7\n  |\n3 | error: y;\n  |        ^ no 'y'\n--'\n",
    ],
)
def test_each_compilers_messages(log):
    (found,) = parse_messages(log, Snapshot("b.hlsl", {}, ""), failed=True)
    assert found[:4] == ("error", "no 'y'", "s/a (1).h", 3)
