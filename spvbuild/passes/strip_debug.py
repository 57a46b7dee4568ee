"""`strip-debug`: names, lines, source text and non-semantic debug info.

The stock pass leaves the source text that non-semantic instructions name, and `strip-nonsemantic`
takes `debugPrintfEXT` and reflection decorations with it. This removes debug info and nothing else.
"""

from spvbuild._bundled.grammar import Op
from spvbuild.spirv.binary import decode_string
from spvbuild.spirv.instruction import Inst
from spvbuild.spirv.module import Module
from spvbuild.spirv.unused import remove_unused_globals

OPCODES: frozenset[int] = frozenset()
_LINES = frozenset((Op.Line, Op.NoLine))
_EXTENDED = (Op.ExtInst, Op.ExtInstWithForwardRefsKHR)
_WRITTEN_BY_THE_AUTHOR = ("NonSemantic.DebugPrintf", "NonSemantic.DebugBreak")


def run(module: Module, argument: str) -> bool:
    sets = {inst.id: decode_string(inst.args) for inst in module.imports}
    debug_sets = {id for id, name in sets.items() if _is_debug_info(name)}
    if not module.debug and not debug_sets:
        return False
    strings = [inst for inst in module.debug if inst.op == Op.String]
    module.debug = strings
    if not strings and not debug_sets:  # a line names a string, so the code holds none
        return True

    orphans = {inst.id for inst in strings}

    def strip(insts: list[Inst]) -> None:
        kept = []
        for inst in insts:
            if inst.op in _EXTENDED and inst.args[0] in debug_sets:
                orphans.update(inst.args[2:])
            elif inst.op not in _LINES:
                kept.append(inst)
        insts[:] = kept

    strip(module.globals)
    for function in module.functions:
        for insts in (function.head, *(block.insts for block in function.blocks), function.tail):
            strip(insts)
    module.imports = [inst for inst in module.imports if inst.id not in debug_sets]
    remove_unused_globals(module, orphans)

    unneeded = {"SPV_KHR_relaxed_extended_instruction", "SPV_KHR_non_semantic_info"}
    if not any(name in _WRITTEN_BY_THE_AUTHOR for name in sets.values()):
        module.extensions = [inst for inst in module.extensions if decode_string(inst.args) not in unneeded]
    return True


def _is_debug_info(name: str) -> bool:
    return "DebugInfo" in name or (name.startswith("NonSemantic.") and name not in _WRITTEN_BY_THE_AUTHOR)
