"""JSON values that many episodes share, and so cannot be changed."""

import json
from functools import cached_property
from typing import Any, NoReturn


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("This record is shared between episodes: get it with `edit` to change it")


class SharedDict(dict[str, Any]):
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    @cached_property
    def text(self) -> str:
        """The record as a tool's reply. Every episode that reads it gets the same string."""
        return json.dumps(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy is its maker's to change


class SharedList(list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def shared(value: Any) -> Any:
    """A read-only form of the value."""
    if type(value) is dict:
        return SharedDict({key: shared(member) for key, member in value.items()})
    if type(value) is list:
        return SharedList([shared(member) for member in value])
    return value


def private(value: Any) -> Any:
    """A deep copy that may be changed."""
    if isinstance(value, dict):
        return {key: one if type(one) is str else private(one) for key, one in value.items()}
    if isinstance(value, list):
        return [one if type(one) is str else private(one) for one in value]
    return value


def unshared(value: Any) -> Any:
    """The value with no shared part left in it. What was already its owner's stays in place."""
    if type(value) is dict:
        for key, member in value.items():
            value[key] = unshared(member)
    elif type(value) is list:
        value[:] = map(unshared, value)
    else:
        return private(value)
    return value
