"""Users' Python passes and rule files. Their text comes with the recipe, so the cache key covers it."""

import sys
import traceback
from functools import lru_cache
from types import CodeType, ModuleType

from spvbuild.errors import ShaderError, suggestion
from spvbuild.spirv.module import Module

_MODULE_NAME = "spvbuild_user_pass"


def run_python_pass(module: Module, file: str, text: str, function_name: str) -> tuple[bytes, bool]:
    """The changed module, and whether the function declares that it changes the interface."""
    # Run afresh each time: state kept between shaders would make the bytes depend on the order of jobs.
    namespace = sys.modules[_MODULE_NAME] = ModuleType(_MODULE_NAME)  # dataclasses look their module up
    try:
        exec(_compile(file, text), vars(namespace))
        function = getattr(namespace, function_name, None)
        if not callable(function):
            defined = [
                name
                for name, value in vars(namespace).items()
                if getattr(value, "__module__", "") == _MODULE_NAME
            ]
            raise ShaderError(f"{file} has no function '{function_name}'{suggestion(function_name, defined)}")
        result = function(module)
        if result is not module and not isinstance(result, bool | None):
            raise ShaderError(f"it returned {type(result).__name__}; a pass changes the module in place")
    except SyntaxError as error:
        raise ShaderError(f"{file}:{error.lineno or 1}: SyntaxError: {error.msg}") from None
    except (Exception, SystemExit) as error:
        lines = [
            line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file
        ]
        where = f"{file}:{lines[-1]}: " if lines else ""
        kind = "" if isinstance(error, ShaderError) else f"{type(error).__name__}: "
        raise ShaderError(f"{where}{kind}{error}") from None
    try:
        return module.encode(), bool(getattr(function, "changes_interface", False))
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise ShaderError(f"it left a module that cannot be encoded as 32-bit words: {error}") from None


@lru_cache(maxsize=32)
def _compile(file: str, text: str) -> CodeType:
    return compile(text.removeprefix("\ufeff"), file, "exec", dont_inherit=True)
