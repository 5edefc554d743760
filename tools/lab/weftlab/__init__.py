# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The Weft lab: Debian guests with modelled RDMA adapters."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
LAB = PACKAGE.parent
CHECKOUT = LAB.parents[1]


class LabError(Exception):
    """A failure that its message explains to the user, so no traceback is shown."""

    @staticmethod
    def messages(error: BaseException) -> list[str]:
        """Return the messages of an error, or of all those in nested groups of them."""
        if isinstance(error, BaseExceptionGroup):
            return [text for inner in error.exceptions for text in LabError.messages(inner)]
        return [str(error)]
