"""Every kind of factor that a stored model can hold."""

from typing import Annotated, TypeAlias

from pydantic import Field

from models.terms.curves import Curve, Cycle
from models.terms.factors import ClampedPower, GapIndicator, LevelIndicators, Power
from models.terms.functions import Function
from models.terms.splines import NaturalSpline

StoredFactor: TypeAlias = Annotated[
    Power | ClampedPower | GapIndicator | LevelIndicators | Function | NaturalSpline | Curve | Cycle,
    Field(discriminator="kind"),
]
