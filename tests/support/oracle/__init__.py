"""The Khronos validation layer as an oracle for any device."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

from support.tools import LAVAPIPE, TOOLS

HERE = Path(__file__).parent


def layer_verdicts(folder, questions):
    """For each (Device, modules): for each module, the layer's errors as {VUID: message}."""
    library = folder / "impersonator.so"
    compiler = [
        os.environ.get("CC", "cc"),
        "-shared",
        "-fPIC",
        HERE / "impersonator.c",
        "-ldl",
        "-o",
        library,
    ]
    subprocess.run(compiler, check=True)
    manifest = {"file_format_version": "1.0.1", "ICD": {"api_version": "1.4.0", "library_path": str(library)}}
    (folder / "impersonator.json").write_text(json.dumps(manifest))
    (folder / "questions").write_bytes(pickle.dumps(questions))
    environment = os.environ | {
        **LAVAPIPE,
        "VK_DRIVER_FILES": str(folder / "impersonator.json"),
        "VK_LOADER_LAYERS_DISABLE": "~implicit~",
        "REAL_DRIVER": str(TOOLS / "lib" / "libvulkan_lvp.so"),
    }
    subprocess.run([sys.executable, HERE / "judge.py", folder], env=environment, check=True)
    return pickle.loads((folder / "verdicts").read_bytes())
