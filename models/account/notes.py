"""What training decided or noticed."""

from models.account.base import Answer


class Note(Answer):
    """Something that training decided or noticed."""

    code: str
    """A stable name, such as `imputed` or `separation`."""
    message: str
    """What happened, and to which columns."""
