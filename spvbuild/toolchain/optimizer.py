"""spirv-opt's passes."""

from collections.abc import Sequence
from ctypes import CFUNCTYPE, POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_void_p
from functools import cache

from spvbuild.errors import ShaderError
from spvbuild.toolchain.libraries import declare, load
from spvbuild.toolchain.spirv_tools import LIBRARY, Buffer, native_env, take_binary

_OPTIMIZER = load("optimizer")
_Consumer = CFUNCTYPE(None, c_int, c_char_p, c_void_p, c_char_p)
_create = declare(_OPTIMIZER, "spvOptimizerCreate", c_void_p, c_int)
_destroy = declare(_OPTIMIZER, "spvOptimizerDestroy", None, c_void_p)
_set_consumer = declare(_OPTIMIZER, "spvOptimizerSetMessageConsumer", None, c_void_p, _Consumer)
_register, _register_preserving = (
    declare(_OPTIMIZER, f"spvOptimizerRegisterPassesFromFlags{suffix}", c_bool, c_void_p, c_void_p, c_size_t)
    for suffix in ("", "WhilePreservingTheInterface")
)
_run = declare(_OPTIMIZER, "spvOptimizerRun", c_int, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p)
_DEFAULT_PEELING = "loop-peeling-threshold=1000"
_messages: list[str] = []


def _collect(_level: int, _source: bytes, _position: int, message: bytes) -> None:
    _messages.append(message.decode("utf-8", "replace").strip())


_COLLECTOR = _Consumer(_collect)


@cache
def _native_options(preserve: bool) -> int:
    options = declare(LIBRARY, "spvOptimizerOptionsCreate", c_void_p)()
    settings = {"RunValidator": False, "PreserveBindings": preserve, "PreserveSpecConstants": preserve}
    for name, value in settings.items():
        declare(LIBRARY, f"spvOptimizerOptionsSet{name}", None, c_void_p, c_bool)(options, value)
    return int(options)


def optimize(binary: bytes, env: str, passes: Sequence[str], *, preserve: bool = True) -> bytes:
    """Runs passes, named without dashes. The module must be valid: most invalid ones crash the optimizer."""
    if "loop-peeling" in passes:
        passes = [_DEFAULT_PEELING, *passes]  # the threshold is process-wide, so an earlier job's would stay
    flags = (c_char_p * len(passes))(*(f"--{name}".encode() for name in passes))
    result = POINTER(Buffer)()
    _messages.clear()
    optimizer = _create(native_env(env))  # each runs once: a second run silently does nothing
    try:
        _set_consumer(optimizer, _COLLECTOR)
        register = _register_preserving if preserve else _register
        if not register(optimizer, flags, len(flags)) or _run(
            optimizer, binary, len(binary) // 4, byref(result), _native_options(preserve)
        ):
            raise ShaderError("; ".join(dict.fromkeys(_messages)) or "the optimizer gave no reason")
    finally:
        _destroy(optimizer)
    return take_binary(result)
