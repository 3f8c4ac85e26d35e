"""The base of everything that the API answers with."""

from pydantic import ConfigDict

from models.arrays import Json
from models.checked import Checked


class Answer(Checked):
    """Answers grow, and stored models hold them. So a new field has a default, and an unknown one is passed over."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=True, validate_by_name=True, serialize_by_alias=True)

    def plain(self) -> Json:
        """The fields that were given, as built-in values."""
        return self.model_dump(exclude_unset=True)
