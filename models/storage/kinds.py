"""Every kind of factor that a stored model can hold."""

from typing import Annotated, TypeAlias

from pydantic import Field

from models.terms.factors import GapIndicator, LevelIndicators, Power

StoredFactor: TypeAlias = Annotated[Power | GapIndicator | LevelIndicators, Field(discriminator="kind")]
