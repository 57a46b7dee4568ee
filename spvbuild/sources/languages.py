"""What a file's name says about it."""

from spvbuild.spirv.stages import STAGES

LANGUAGES = ("glsl", "hlsl", "slang", "spvasm", "spv")


def identify(file_name: str) -> tuple[str, str]:
    """(language, stage), each empty where the name does not say: `a.frag`, `a.frag.hlsl`, `a.glsl`."""
    extensions = file_name.lower().split(".")[1:]
    language = extensions.pop() if extensions and extensions[-1] in LANGUAGES else ""
    stage = extensions[-1] if extensions and extensions[-1] in STAGES else ""
    return language or ("glsl" if stage else ""), stage
