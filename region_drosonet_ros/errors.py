"""Errors that a user can put right. Their text says what is wrong and what to do."""


class VprError(Exception):
    """A bad input, option or file."""


class FrameError(VprError):
    """One image that cannot be used."""


class NotACameraError(FrameError):
    """An image of a kind that can never be used, such as depth or H.264."""


class NoSuchTopicError(VprError):
    """A bag has cameras, but not the one asked for."""
