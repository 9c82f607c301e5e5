"""The classes of C++'s enums."""

import enum
import re
from collections.abc import Mapping


class _Enumerator(enum.IntEnum):
    def __reduce_ex__(self, protocol: object) -> tuple[type[int], tuple[int]]:
        """The class is made at run time, so a pickle keeps the number, as files do."""
        return int, (int(self),)


def make_members(name: str, values: Mapping[str, int]) -> dict[int, int]:
    """Return the members of a new IntEnum by value, leaving out the names that Python reserves."""
    allowed = {key: value for key, value in values.items() if not re.fullmatch(r"mro|_.*_", key)}
    cls: type[_Enumerator] = _Enumerator(name, allowed, module="reflir")  # type: ignore[arg-type, assignment, call-arg, unused-ignore]
    return {int(member): member for member in cls}
