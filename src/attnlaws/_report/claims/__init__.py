"""The papers' claims, checked against whatever points of a run can test them."""

from attnlaws._report.claims.claim import Row
from attnlaws._report.claims.evidence import Evidence
from attnlaws._report.entries import resolved
from attnlaws._report.registry import REPORTS


def check_claims(evidence: Evidence) -> list[Row]:
    """Return a row for each claim."""
    tables = (resolved(report.claims) for report in REPORTS.values() if report.claims)
    return [claim.judge(evidence) for claims in tables for claim in claims]
