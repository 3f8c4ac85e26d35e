"""How much of training is done."""

from collections.abc import Callable

_FIRST, _LAST = 0.1, 0.95  # Reading the table comes before the fits, and saving the model after them.
_USUAL_PASSES = 10


class Progress:
    """Counts fits. How many passes one will take is not known, so each pass brings it nearer its end, never to it."""

    def __init__(self, report: Callable[[str, float], None]) -> None:
        self._report = report
        self._stage = "fitting"
        self._fits, self._done, self._passes = 1, 0, 0

    def expect(self, fits: int) -> None:
        self._fits = fits

    def start(self, stage: str) -> None:
        self._stage = stage
        self._tell()

    def pass_done(self) -> None:
        self._passes += 1
        self._tell()

    def fit_done(self) -> None:
        self._done += 1
        self._passes = 0
        self._tell()

    def _tell(self) -> None:
        fits = self._done + self._passes / (self._passes + _USUAL_PASSES)
        self._report(self._stage, _FIRST + (_LAST - _FIRST) * min(1, fits / self._fits))
