"""spirv-val, and the device-dependent relaxations that a module relies on."""

from ctypes import POINTER, Structure, byref, c_bool, c_char_p, c_int, c_size_t, c_void_p
from functools import cache

from spvbuild.errors import ShaderError
from spvbuild.spirv.binary import version_of
from spvbuild.spirv.environments import lowest_env
from spvbuild.toolchain.libraries import declare
from spvbuild.toolchain.spirv_tools import LIBRARY, NativeDiagnostic, context, take_diagnostic

# Named as spirv-val's flags. The most demanding come first: where a lesser one also does, it is the one kept.
DEVICE_OPTIONS = {
    "scalar-block-layout": "ScalarBlockLayout",
    "workgroup-scalar-block-layout": "WorkgroupScalarBlockLayout",
    "uniform-buffer-standard-layout": "UniformBufferStandardLayout",
    "relax-block-layout": "RelaxBlockLayout",
    "allow-localsizeid": "AllowLocalSizeId",
    "allow-offset-texture-operand": "AllowOffsetTextureOperand",
    "allow-vulkan-32-bit-bitwise": "AllowVulkan32BitBitwise",
}
_SETTERS = DEVICE_OPTIONS | {"before-legalization": "BeforeHlslLegalization", "names": "FriendlyNames"}
_MAX_MESSAGE = 2000

_create_options = declare(LIBRARY, "spvValidatorOptionsCreate", c_void_p)
_validate = declare(LIBRARY, "spvValidateWithOptions", c_int, c_void_p, c_void_p, c_void_p, c_void_p)


class _Words(Structure):
    _fields_ = (("data", c_char_p), ("count", c_size_t))


class InvalidModule(ShaderError):
    pass


@cache
def _native_options(enabled: tuple[str, ...]) -> int:
    options = _create_options()
    for name, setter in _SETTERS.items():
        declare(LIBRARY, f"spvValidatorOptionsSet{setter}", None, c_void_p, c_bool)(options, name in enabled)
    return int(options)


def complaint(binary: bytes, env: str, options: tuple[str, ...]) -> str | None:
    """The validator's message, or None for a valid module."""
    diagnostic = POINTER(NativeDiagnostic)()
    words = _Words(binary, len(binary) // 4)
    failed = _validate(context(env), _native_options(options), byref(words), byref(diagnostic))
    message = take_diagnostic(diagnostic)[0]
    return message[:_MAX_MESSAGE] if failed else None


def validate(binary: bytes, env: str, *, before_legalization: bool = False) -> None:
    """Validates with everything allowed that some device allows."""
    options = (*DEVICE_OPTIONS, "before-legalization") if before_legalization else tuple(DEVICE_OPTIONS)
    # Friendly names cost a second parse, so they are worked out only for a message.
    if complaint(binary, env, options):
        raise InvalidModule(complaint(binary, env, (*options, "names")))


def required_options(binary: bytes, env: str) -> list[str]:
    """Validates, and returns the `DEVICE_OPTIONS` that the module cannot do without."""
    lowest = lowest_env(version_of(binary))
    if not complaint(binary, lowest, ()):
        return []
    validate(binary, env)
    required = tuple(DEVICE_OPTIONS)
    if lowest != env and not complaint(binary, lowest, required):
        env = lowest  # a newer environment switches some options on by itself
    for option in DEVICE_OPTIONS:
        without = tuple(other for other in required if other != option)
        if not complaint(binary, env, without):
            required = without
    return list(required)
