"""The files of one model, in a folder or on the Hugging Face hub."""

import json
import re
from pathlib import Path
from typing import Any

from attnlaws._readers.errors import InputError, check_size, parsing
from attnlaws._readers.tensors import SUFFIXES

MAX_JSON_BYTES = 50_000_000


class Location:
    """`source` is a folder, a weight file in one, or a model id, which may end in @revision."""

    def __init__(
        self, source: str, revision: str | None = None, subfolder: str | None = None
    ) -> None:
        path = Path(source).expanduser()
        self.on_hub, self._fetched = not path.exists(), dict[str, Path | None]()
        self.file = path if path.is_file() else None
        self._folder = (path.parent if self.file else path) / (subfolder or "")
        self._id, _, own = source.partition("@")
        self.revision, self._subfolder = own or revision, subfolder
        self.name = (
            source + f"@{revision}" * bool(revision and not own) + f"/{subfolder}" * bool(subfolder)
        )
        if self.on_hub:
            if path.suffix in SUFFIXES or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", self._id):
                raise InputError(f"cannot read {source}: no such file or folder")
        elif revision:
            raise InputError(f"{source} is a local path, so it has no revision {revision!r}")
        elif self.file and path.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"{source} is not a checkpoint: give a folder, or a {', '.join(SUFFIXES)} or .nc file"
            )
        elif not self._folder.is_dir():
            raise InputError(f"{source} has no subfolder {subfolder!r}")

    def fetch(self, name: str) -> Path | None:
        """Return a file, or None if there is none of this name."""
        if name not in self._fetched:
            local = self._folder / name
            self._fetched[name] = (
                self._download(name) if self.on_hub else local if local.is_file() else None
            )
        return self._fetched[name]

    def beside(self, name: str) -> str:
        """Return a path that a file here has named, which may be relative to this folder."""
        inside = not self.on_hub and not Path(name).exists() and (self._folder / name).exists()
        return str(self._folder / name) if inside else name

    def mapping(self, name: str) -> dict[str, Any] | None:
        """Return the content of a JSON file."""
        if (path := self.fetch(name)) is None:
            return None
        with parsing(path, "a JSON mapping"):
            check_size(path, path.stat().st_size, MAX_JSON_BYTES)
            return dict(json.loads(path.read_bytes()).items())

    def _download(self, name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(
                hf_hub_download(self._id, name, subfolder=self._subfolder, revision=self.revision)
            )
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.GatedRepoError:
            reason = "is gated: accept its terms on the hub, then log in with `hf auth login`"
        except errors.RevisionNotFoundError:
            reason = f"has no revision {self.revision!r} on the hub"
        except errors.RepositoryNotFoundError:
            reason = "is no local path, and the hub has no such model; for a private one, log in"
        except Exception as error:
            cause = error.__cause__ or error
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if status or not isinstance(error, errors.LocalEntryNotFoundError):
                reason = (
                    f"is no local path, and the hub did not supply it: {status or str(error)[:200]}"
                )
            elif any(self._fetched.values()):
                return None  # What is cached of it may be enough.
            else:
                reason = "is no local path and not cached, and there is no network to the hub"
        raise InputError(f"{self._id} {reason}")
