"""Compares the device check with the validation layer on every .spv under a folder.

Usage: python benchmarks/device_oracle.py FOLDER [DEVICE...]    (the default is every built-in device)
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from spvbuild.device import builtin
from spvbuild.device.check import check
from spvbuild.errors import ShaderError
from support.devices import device, needs_of
from support.oracle import layer_verdicts


def main(folder, *names):
    modules = {}
    for path in sorted(Path(folder).rglob("*.spv")):
        binary = path.read_bytes()
        try:
            modules[path.relative_to(folder)] = binary, needs_of(binary)
        except ShaderError:
            print(f"invalid, left out: {path}")
    devices = [device(name) for name in names or builtin.DEVICES]
    binaries = [binary for binary, _ in modules.values()]
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = layer_verdicts(Path(scratch), [(each, binaries) for each in devices])
    for each, answers in zip(devices, verdicts, strict=True):
        groups = defaultdict(list)
        for (path, (_, needs)), theirs in zip(modules.items(), answers, strict=True):
            ours = sorted({finding.rule for finding in check(needs, each)})
            if bool(ours) == bool(theirs):
                groups["both reject" if ours else "both accept"].append(path)
            else:
                groups[f"only {'spvbuild' if ours else 'the layer'}: {' '.join(ours or theirs)}"].append(path)
        print(each.name)
        for verdict, paths in sorted(groups.items()):
            print(f"  {len(paths):5} {verdict}" + (f" ({paths[0]})" if verdict.startswith("only") else ""))


if __name__ == "__main__":
    main(*sys.argv[1:])
