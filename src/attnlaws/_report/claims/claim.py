"""A claim, and its verdict on some evidence."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from attnlaws._report.claims.checks import Check
from attnlaws._report.claims.evidence import Evidence, Found
from attnlaws._report.claims.scope import Scope


class Tolerance(NamedTuple):
    """How far a measurement may be off, and why that far."""

    rule: str
    origin: str


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, and the comparisons that could refute it."""

    statement: str
    source: str
    about: Scope
    checks: Callable[[Found], Iterable[Check]]
    tolerance: Tolerance
    #: What is compared, in the words of its figure's axis.
    compares: str
    #: The quantity behind that, as the studies' figures name it under `shows`.
    quantity: str
    #: If it says several things, each needs a check of its own before the whole holds.
    parts: tuple[str, ...] = ()
    #: What is known to make it fail.
    cause: str = ""
    #: Where the values come from that are set against the prediction.
    basis: str = "Measured"

    def judge(self, evidence: Evidence) -> "Row":
        """Make all comparisons."""
        checks = self.checks(evidence.within(self.about))
        return Row(self, sorted(checks, key=lambda check: (check.passes, -check.strain)))


class Row(NamedTuple):
    """A claim with its comparisons, from the worst to the best."""

    claim: Claim
    checks: list[Check]

    @property
    def passed(self) -> int:
        return sum(check.passes for check in self.checks)

    @property
    def untested(self) -> list[str]:
        """The parts that no comparison bears on."""
        tested = {check.part for check in self.checks}
        return [part for part in self.claim.parts if part not in tested]

    @property
    def verdict(self) -> str:
        """It holds only if every part was tested, and every comparison passes."""
        if not self.checks:
            return "not tested"
        if self.passed < len(self.checks):
            return "fails"
        return "holds in part" if self.untested else "holds"

    @property
    def worst(self) -> Check:
        return self.checks[0]
