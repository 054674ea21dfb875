"""Tells what we put on runs and experiments from what users type into MLflow."""

from collections.abc import Mapping
from typing import Any, NamedTuple

#: A run's kind and key, and on a server its project. Tags can be edited, and parameters cannot.
ID_PARAM = "attnlaws.id"
#: A result's status, and its case.
STATUS_TAG, CASE_TAG = "attnlaws.status", "attnlaws.case_name"
#: On a run that we deleted because it left its study, and not a user.
LEFT_TAG = "attnlaws.left"

# The other tags are for the sync alone. The UI hides those that start like this.
_HIDDEN = "mlflow."
_OWN = f"{_HIDDEN}attnlaws."
KEY_TAG, PROJECT_TAG = f"{_OWN}key", f"{_OWN}project"
#: The checksum of the files that a run was logged from, and the name that we gave it.
CONTENT_TAG, NAME_TAG = f"{_OWN}content", f"{_OWN}name"
#: The checksum of a run's picture, those of all its uploads, and the name of its result's file.
PICTURE_TAG, FILES_TAG, DOWNLOAD_TAG = f"{_OWN}picture", f"{_OWN}files", f"{_OWN}download"
#: An experiment's study, and the description that we gave it.
STUDY_TAG, DESCRIPTION_TAG = f"{_OWN}study", f"{_OWN}description"
STATE_TAGS = f"{_OWN}state."
RUN_NAME, NOTE = "mlflow.runName", "mlflow.note.content"
#: The content tag of a run that was read from a damaged database.
SALVAGED = "salvaged"


def released(tag: str) -> str:
    """Return the name that a hidden tag has in the databases of earlier releases."""
    return tag.removeprefix(_HIDDEN)


def still_visible(tags: Mapping[str, str]) -> list[str]:
    """Return those of some tags that an earlier release set, and that are now hidden."""
    starts = (KEY_TAG, PROJECT_TAG, CONTENT_TAG, NAME_TAG, PICTURE_TAG, DESCRIPTION_TAG)
    return [tag for tag in tags if _HIDDEN + tag in starts or tag.startswith(released(STATE_TAGS))]


def upgraded(tags: Mapping[str, str]) -> dict[str, str]:
    """Return the tags, with those of an earlier release under their present names too."""
    return {_HIDDEN + tag: tags[tag] for tag in still_visible(tags)} | dict(tags)


class LoggedRun(NamedTuple):
    """A run that MLflow has."""

    info: Any
    tags: dict[str, str]
    params: dict[str, str]
    metrics: dict[str, float]

    def _identity(self) -> list[str]:
        """Runs of earlier releases have only the tags."""
        if ID_PARAM in self.params:
            return [*self.params[ID_PARAM].split(), "", "", ""]
        return [self.tags.get(name, "") for name in ("kind", KEY_TAG, PROJECT_TAG)]

    @property
    def kind(self) -> str:
        return self._identity()[0]

    @property
    def key(self) -> str:
        return self._identity()[1]

    @property
    def project(self) -> str:
        return self._identity()[2]

    @property
    def is_ours(self) -> bool:
        return bool(self.key) or CONTENT_TAG in self.tags or PROJECT_TAG in self.tags

    @property
    def is_active(self) -> bool:
        return bool(self.info.lifecycle_stage == "active")


def typed(tags: Mapping[str, str]) -> dict[str, str]:
    """Return the tags of a run that a user has set. A note is one of them, and so is a new name."""
    own = {
        name: value
        for name, value in tags.items()
        if (name == NOTE and value != tags.get(DESCRIPTION_TAG))
        or not name.startswith(("attnlaws.", "mlflow."))
    }
    own.pop("kind", None)
    if RUN_NAME in tags and tags.get(NAME_TAG, tags[RUN_NAME]) != tags[RUN_NAME]:
        own[RUN_NAME] = tags[RUN_NAME]
    return own
