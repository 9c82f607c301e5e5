"""The limits that keep a small model from demanding much memory or time. One set holds for the whole process."""

from collections.abc import Iterator
from contextlib import contextmanager

from ._functions import get_global_func

__all__ = ["get", "override", "update"]


def get() -> dict[str, int]:
    """Return the current value of each limit, by name."""
    return dict(get_global_func("ir.GetLimits")())


def update(**limits: int) -> None:
    """Change these limits and keep the others. An unknown name or a bad value raises, and changes nothing."""
    for name, value in limits.items():
        if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value < 2**64:
            raise ValueError(f"the limit {name} must be a whole number from 0 to 2**64 - 1, not {value!r}")
    get_global_func("ir.UpdateLimits")(*(part for pair in limits.items() for part in pair))


@contextmanager
def override(**limits: int) -> Iterator[None]:
    """Change these limits for the duration of a `with` block. Other threads see the change too."""
    before = get()
    update(**limits)
    try:
        yield
    finally:
        update(**{name: before[name] for name in limits})
