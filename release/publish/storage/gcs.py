"""A destination in Google Cloud Storage."""

import base64
import hashlib
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

import google_crc32c
from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError
from google.cloud.storage import Blob, Client
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse
from google.cloud.storage.retry import DEFAULT_RETRY
from requests.adapters import HTTPAdapter

from wheelyard.core.errors import PublishError
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import (
    ABSENT,
    AccessDenied,
    Conflict,
    Content,
    ListedObject,
    LocalFile,
    Retained,
    Sink,
    Storage,
    StoredFile,
)

_TIMEOUT_SECONDS = 60  # A request that stalls this long is retried, for twice that time in all.
_CHUNK_BYTES = 4 * 2**20  # malloc keeps a few for each thread that has uploaded.
_LARGE_BYTES, _MAX_LARGE_UPLOADS = 2**20, 6  # Each holds a chunk or two in memory.
_UNCACHED, _IMMUTABLE = "no-cache", "public, max-age=31536000, immutable"
_HOLD = re.compile(r"is under active [\w-]+ hold")
_RETENTION = re.compile(r"is subject to .*retention")
_CONTENT_TYPES = {
    (".html", "/"): "text/html; charset=utf-8",
    (".json",): "application/json",
    (".metadata", layout.CHECKSUMS): "text/plain; charset=utf-8",
}


class GcsStorage(Storage):
    """Storage in a bucket, with Application Default Credentials unless it is `anonymous`."""

    is_bucket = True

    def __init__(
        self, bucket: str, prefix: str, connections: int, *, anonymous: bool = False
    ) -> None:
        super().__init__(f"gs://{bucket}/{prefix}".rstrip("/"), connections)
        self._prefix = f"{prefix}/" if prefix else ""
        with self._translate_errors():
            # Objects belong to a bucket, so credentials that name no project will do.
            self._client = Client.create_anonymous_client() if anonymous else Client(project=None)
            # The client has no public way to enlarge its pool of 10 connections.
            for adapter in self._client._http.adapters.values():
                if type(adapter) is HTTPAdapter:  # pylint: disable=unidiomatic-typecheck
                    adapter.init_poolmanager(2, connections + 1)
        self._bucket = self._client.bucket(bucket)
        timeout = _TIMEOUT_SECONDS
        retry = DEFAULT_RETRY.with_delay(timeout / 120, timeout / 4).with_timeout(2 * timeout)
        self._limits: dict[str, Any] = {"timeout": timeout, "retry": retry}
        self._large_uploads = threading.Semaphore(_MAX_LARGE_UPLOADS)

    def link(self, name: str) -> str:
        endpoint = os.environ.get("STORAGE_EMULATOR_HOST") or self._client.api_endpoint
        return f"{endpoint.rstrip('/')}/{self._bucket.name}/{quote(self._prefix + name)}"

    def entries(self, prefix: str) -> dict[str, ListedObject]:
        with self._translate_errors():
            blobs = self._client.list_blobs(
                self._bucket, prefix=self._prefix + prefix, **self._limits
            )
            found = [self._entry_of(blob) for blob in blobs]
        is_folder = not prefix or prefix.endswith("/")
        return {
            entry.name: entry
            for entry in found
            if is_folder or entry.name == prefix
            # Cloud Console's folder markers are skipped, unless one may have a page's name.
            if entry.size or not entry.name.endswith("/") or entry.name.startswith(layout.SIMPLE)
        }

    def read(self, name: str) -> tuple[bytes, int]:
        with self._translate_errors(), suppress(exceptions.NotFound):
            blob = self.blob(name)
            return blob.download_as_bytes(**self._limits), int(blob.generation)
        return b"", ABSENT

    def download(self, entry: ListedObject, sink: Sink) -> None:
        with self._translate_errors(), _conflict_if_missing(entry):
            self.blob(entry.name).download_to_file(
                SimpleNamespace(write=sink),
                raw_download=True,
                if_generation_match=entry.generation,
                **self._limits,
            )

    def write(self, name: str, content: Content, generation: int) -> None:
        options = self._limits | {"if_generation_match": generation}
        with self._translate_errors():
            if isinstance(content, bytes):
                blob = self._new_blob(name, hashlib.sha256(content).hexdigest())
                blob.crc32c = self._crc32c_of(content)
                blob.upload_from_string(content, blob.content_type, checksum=None, **options)
            elif isinstance(content, LocalFile):
                self._upload(name, content, options)
            else:
                self._copy(name, content, options)

    def delete(self, entry: ListedObject) -> None:
        with self._translate_errors(), suppress(exceptions.NotFound):
            self.blob(entry.name).delete(if_generation_match=entry.generation, **self._limits)

    def blob(self, name: str) -> Blob:
        blob: Blob = self._bucket.blob(self._prefix + name)
        return blob

    def _upload(self, name: str, file: LocalFile, options: dict[str, Any]) -> None:
        """Upload with the CRC of the checked bytes, so that the server refuses any others."""
        blob = self._new_blob(name, file.sha256)
        is_large = file.path.stat().st_size > _LARGE_BYTES
        with self._large_uploads if is_large else nullcontext():
            blob.crc32c = self._crc32c_of(file)
            blob.upload_from_filename(file.path, blob.content_type, checksum=None, **options)

    def _copy(self, name: str, source: StoredFile, options: dict[str, Any]) -> None:
        if not isinstance(source.storage, GcsStorage):
            path = Path(source.storage.link(source.entry.name))
            self._upload(name, LocalFile(path, source.sha256), options)
            return
        # Without metadata of its own, a copy would inherit its source's Cache-Control.
        blob, token = self._new_blob(name, source.sha256), None
        original = source.storage.blob(source.entry.name)
        options = options | {"if_source_generation_match": source.entry.generation}
        with _conflict_if_missing(source.entry):
            while token := blob.rewrite(original, token, **options)[0]:
                pass

    def _crc32c_of(self, content: Content) -> str:
        crc32c = google_crc32c.Checksum()
        self._stream_checked(content, crc32c.update)
        return base64.b64encode(crc32c.digest()).decode()

    def _new_blob(self, name: str, sha256: str) -> Blob:
        blob = self.blob(name)
        blob.chunk_size = _CHUNK_BYTES
        blob.metadata = {"sha256": sha256}
        types = (kind for endings, kind in _CONTENT_TYPES.items() if name.endswith(endings))
        blob.content_type = next(types, "application/octet-stream")
        is_mutable = name.startswith((*layout.MIRROR, layout.PRIVATE))
        blob.cache_control = _UNCACHED if is_mutable else _IMMUTABLE
        return blob

    def _entry_of(self, blob: Blob) -> ListedObject:
        is_own = blob.cache_control in (_UNCACHED, _IMMUTABLE)
        retained_until = blob.retention_expiration_time
        return ListedObject(
            blob.name.removeprefix(self._prefix),
            blob.generation,
            blob.size,
            blob.time_created.timestamp(),
            (blob.metadata or {}).get("sha256") if is_own else None,
            is_held=bool(blob.temporary_hold or blob.event_based_hold),
            is_retained=retained_until is not None and retained_until > datetime.now(UTC),
        )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        failure = f"cannot use the destination {self.location}"
        try:
            yield
        except exceptions.PreconditionFailed as error:
            raise Conflict(self.location) from error
        except (GoogleAuthError, exceptions.Unauthorized) as error:
            advice = (
                "Set up Application Default Credentials, such as GOOGLE_APPLICATION_CREDENTIALS."
            )
            raise AccessDenied(f"{failure}: {error}", advice) from error
        except exceptions.Forbidden as error:
            reason, message = _cause_of(error)
            is_hold = _HOLD.search(message) is not None
            if is_hold or reason == "retentionPolicyNotMet" or _RETENTION.search(message):
                raise Retained(message, self.location, is_hold=is_hold) from error
            advice = "The account needs roles/storage.objectUser on the bucket."
            raise AccessDenied(f"{failure}: {error.message}", advice) from error
        except exceptions.NotFound as error:
            advice = "Check its spelling, or create it."
            raise PublishError(f"{failure}: the bucket does not exist", advice) from error
        except (exceptions.GoogleAPIError, DataCorruption, InvalidResponse, OSError) as error:
            advice = "Run the command again: it resumes where it stopped."
            raise PublishError(f"{failure}: {error}", advice) from error


def _cause_of(error: exceptions.Forbidden) -> tuple[str, str]:
    """The reason and the message in a reply. The client parses them for only some requests."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        body = error.response.json()["error"]
        details = body.get("errors") or [{}]
        return details[0].get("reason", ""), body["message"]
    return "", str(error.message)


@contextmanager
def _conflict_if_missing(entry: ListedObject) -> Iterator[None]:
    try:
        yield
    except exceptions.NotFound as error:
        raise Conflict(entry.name) from error
