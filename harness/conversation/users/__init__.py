"""The built-in user strategies."""

from seatau_harness.conversation.users.checked import ReflectionUser, VerifyUser
from seatau_harness.conversation.users.plain import User
from seatau_harness.conversation.users.react import ReactUser

__all__ = ["ReactUser", "ReflectionUser", "User", "VerifyUser"]
