"""What users type into MLflow: notes, tags and names of runs."""

from collections.abc import Mapping

KEY_TAG, PROJECT_TAG = "attnlaws.key", "attnlaws.project"
#: The checksum of the files that a run was logged from, and the name that we gave it.
CONTENT_TAG, NAME_TAG = "attnlaws.content", "attnlaws.name"
_RUN_NAME = "mlflow.runName"


def typed(tags: Mapping[str, str]) -> dict[str, str]:
    """Return the tags of a run that a user has set. A note is one of them, and so is a new name."""
    own = {
        name: value
        for name, value in tags.items()
        if name == "mlflow.note.content" or not name.startswith(("attnlaws.", "mlflow."))
    }
    own.pop("kind", None)
    if _RUN_NAME in tags and tags.get(NAME_TAG, tags[_RUN_NAME]) != tags[_RUN_NAME]:
        own[_RUN_NAME] = tags[_RUN_NAME]
    return own
