"""Where spvbuild's targets differ from other files, so that none of SCons's shortcuts leaves one stale."""

import SCons.Node
import SCons.Node.FS
import SCons.Util


class OutputNode(SCons.Node.FS.File):  # type: ignore[misc]
    __slots__ = ()

    def _was_overwritten(self) -> bool:
        """SCons never looks inside a target."""
        try:
            with open(self.get_abspath(), "rb") as file:
                content = file.read()
        except OSError:
            return False  # SCons sees a missing target by itself
        return bool(SCons.Util.hash_signature(content) != getattr(self.get_stored_info().ninfo, "csig", None))

    def is_up_to_date(self) -> bool:
        return bool(super().is_up_to_date()) and not self._was_overwritten()

    def explain(self) -> str | None:
        if hasattr(self.get_stored_info().ninfo, "csig") and self._was_overwritten():
            return f"rebuilding `{self}' because it was overwritten\n"
        return super().explain()  # type: ignore[no-any-return]

    def get_stored_implicit(self) -> None:
        """With a stored list, --implicit-cache would take the signature before generated inputs are built."""
        return None

    def set_state(self, state: int) -> None:
        """--interactive returns each node to its first state after a build."""
        super().set_state(state)
        if state == SCons.Node.no_state and hasattr(self.attributes, "spirv"):
            self.attributes.spirv.forget_inputs()
