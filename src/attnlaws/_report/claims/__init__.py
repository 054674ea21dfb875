"""The papers' claims, checked against whatever points of a run can test them."""

from attnlaws._report.claims import attention, pooling
from attnlaws._report.claims.evidence import Evidence, Row


def check_claims(evidence: Evidence) -> list[Row]:
    """Return a row for each claim."""
    return [claim.judge(evidence) for claim in (*attention.CLAIMS, *pooling.CLAIMS)]
