"""The description of a study's experiment."""

import re

from attnlaws._store.instructions import Instructions, StudyInstructions


def _plain(text: str) -> str:
    """MLflow reads a description as Markdown and HTML, and a user's text must stay text."""
    return re.sub(r"[&<>\\`*_\[\]#|~!]", lambda found: f"&#{ord(found[0])};", text)


def description(study: Instructions) -> str:
    """Return the study's own words, and what its runs are."""
    own = _plain(study.description[:600])
    if not isinstance(study, StudyInstructions):
        return f"{own}\n\nAn analysis of the kind {study.model}.".strip()
    over = f" over {', '.join(map(_plain, dict(study.axes)))}" if study.axes else ""
    return (
        f"{own}\n\nA study of {study.model}{over}. Settings that are numbers are also metrics, "
        "to sort and plot by. A simulation has its prediction under `theory_...`, and a run "
        "that did not converge is marked as failed."
    ).strip()
