"""The files of one model, in a folder or on the Hugging Face hub."""

import json
import re
from pathlib import Path
from typing import Any

from attnlaws._readers.errors import InputError, check_size, parsing
from attnlaws._readers.tensors import SUFFIXES

MAX_JSON_BYTES = 50_000_000
_VOCABULARIES = (
    *("tokenizer.json", "vocab.txt", "vocab.json"),
    *("tokenizer.model", "spiece.model", "sentencepiece.bpe.model"),
)
TOKENIZER_FILES = (
    *_VOCABULARIES,
    *("tokenizer_config.json", "merges.txt", "special_tokens_map.json", "added_tokens.json"),
)


class Location:
    """`source` is a folder, a weight file in one, or a model id, which may end in @revision."""

    def __init__(
        self, source: str, revision: str | None = None, subfolder: str | None = None
    ) -> None:
        path = Path(source).expanduser()
        self.on_hub, self._fetched = not path.exists(), dict[str, Path | None]()
        #: Files that the hub may have, but that are not cached while it does not answer.
        self.out_of_reach: list[str] = []
        self._trouble, self._offline = "", False
        self.file = path if path.is_file() else None
        self._folder = (path.parent if self.file else path) / (subfolder or "")
        self._id, _, own = source.partition("@")
        self.revision, self._subfolder = own or revision, subfolder
        self.name = (
            source
            + (f"@{revision}" if revision and not own else "")
            + (f"/{subfolder}" if subfolder else "")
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
            path = self._download(name) if self.on_hub else self._folder / name
            self._fetched[name] = path if path and path.is_file() else None
        return self._fetched[name]

    def check_reached(self, *names: str) -> None:
        """Refuse to take files for absent when only the network is."""
        if self._trouble and not any(self._fetched.values()):
            raise InputError(f"{self._id} is no local path and not cached, and {self._trouble}")
        if missed := [name for name in names if name in self.out_of_reach]:
            raise InputError(f"{self._id} lacks {missed[0]} in the cache, and {self._trouble}")

    def and_above(self) -> list["Location"]:
        """Return this place, and that of the whole run if this is a part or a checkpoint of one."""
        if self.on_hub:
            return [self, Location(self._id, self.revision)] if self._subfolder else [self]
        inner = self._subfolder or re.fullmatch(r"checkpoint-\d+", self._folder.absolute().name)
        return [self, Location(str(self._folder.absolute().parent))] if inner else [self]

    def has_tokenizer(self) -> bool:
        return any(map(self.fetch, _VOCABULARIES))

    def as_pretrained(self) -> dict[str, Any]:
        """Return the arguments that name this place to transformers."""
        if not self.on_hub:
            return {"pretrained_model_name_or_path": self._folder}
        return {
            "pretrained_model_name_or_path": self._id,
            "revision": self.revision,
            "subfolder": self._subfolder or "",
            "local_files_only": self._offline,
        }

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

    def _note_missing(self, name: str, status: int | None) -> None:
        from huggingface_hub import try_to_load_from_cache

        self._trouble = (
            f"the hub did not supply it: {status}"
            if status
            else self._trouble or "there is no network to the hub"
        )
        if status == 404:  # A mirror says no more than this of a file that does not exist.
            return
        self._offline = self._offline or not status
        # The cache also records which files the hub has said that it lacks.
        inside = f"{self._subfolder}/{name}" if self._subfolder else name
        if try_to_load_from_cache(self._id, inside, revision=self.revision) is None:
            self.out_of_reach.append(name)

    def _download(self, name: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        options: dict[str, Any] = {"subfolder": self._subfolder, "revision": self.revision}
        if self._offline:  # Each further try would wait for the network again.
            options["local_files_only"] = True
        try:
            return Path(hf_hub_download(self._id, name, **options))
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
            if status or isinstance(error, errors.LocalEntryNotFoundError):
                self._note_missing(name, status)
                return None
            reason = f"is no local path, and the hub did not supply it: {str(error)[:200]}"
        raise InputError(f"{self._id} {reason}")
