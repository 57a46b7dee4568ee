"""A module's interface, read from its disassembly. It shares no code with the guard that it judges."""

import re
from collections import Counter, defaultdict

from spvbuild.toolchain.assembler import disassemble

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\S+')
_INTERNAL = ("Private", "Function", "Workgroup")
# Hints that passes may add or drop, and that no engine binds by.
_HINTS = ("RelaxedPrecision", "Volatile", "Coherent", "UserSemantic", "UserTypeGOOGLE", "CounterBuffer")


def interface(binary):
    """A multiset of texts: one for each resource, input, output, constant and entry point listing."""
    text = disassemble(binary, friendly_names=False)
    preamble = re.split(r"(?m)^\s*%\d+ = OpFunction ", text)[0]
    definitions, notes, entries = {}, defaultdict(set), []
    for line in re.findall(r'(?:"(?:[^"\\]|\\.)*"|[^\n"])+', preamble, re.DOTALL):
        words = _TOKEN.findall(line)
        if words[1:2] == ["="]:
            definitions[words[0]] = words[2:]
        elif words[0] in ("OpDecorate", "OpMemberDecorate") and set(words).isdisjoint(_HINTS):
            notes[words[1]].add(" ".join(words[2:]))
        elif words[0] == "OpEntryPoint":
            entries.append(words[1:])

    def spell(word, inside=()):
        if word not in definitions:
            return word
        if word in inside:
            return "itself"
        words = definitions[word][:3] if definitions[word][0] == "OpVariable" else definitions[word]
        return f"({' '.join(spell(part, (*inside, word)) for part in words)} {sorted(notes[word])})"

    parts = {
        id: spell(id)
        for id, words in definitions.items()
        if (words[0] in ("OpVariable", "OpUntypedVariableKHR") and words[2] not in _INTERNAL)
        or any(note.startswith(("SpecId", "BuiltIn")) for note in notes[id])
    }
    found = Counter(parts.values())
    for model, _, name, *listed in entries:
        found[f"{model} {name}"] += 1
        found.update(f"{model} {name} lists {parts[id]}" for id in set(listed) if id in parts)
    return found
