"""A destination in Google Cloud Storage."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError
from google.cloud.storage import Blob, Client
from google.cloud.storage.exceptions import DataCorruption

from wheelyard.core import files
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import layout
from wheelyard.release.publish.storage import ABSENT, Conflict, Entry

_CHUNK_BYTES = 32 * 2**20
_CONTENT_TYPES = {
    (".html", "/"): "text/html; charset=utf-8",
    (".json",): "application/json",
    (".metadata", layout.CHECKSUMS): "text/plain; charset=utf-8",
}


class GcsStorage:
    """Implements `Storage`, with Application Default Credentials."""

    def __init__(self, bucket: str, prefix: str) -> None:
        self._prefix = f"{prefix}/" if prefix else ""
        self.location = f"gs://{bucket}/{prefix}".rstrip("/")
        with self._explained():
            # Objects belong to a bucket, so credentials that name no project will do.
            self._client = Client(project=None)
        self._bucket = self._client.bucket(bucket)

    def link(self, name: str) -> str:
        endpoint = os.environ.get("STORAGE_EMULATOR_HOST") or self._client.api_endpoint
        return f"{endpoint.rstrip('/')}/{self._bucket.name}/{quote(self._prefix + name)}"

    def index_names(self, folder: str) -> list[str]:
        # A bucket's own URL serves no index.html, but it does serve a name that ends in a slash.
        return [f"{folder}/index.html", f"{folder}/"]

    def entries(self, prefix: str) -> dict[str, Entry]:
        with self._explained():
            blobs = self._client.list_blobs(self._bucket, prefix=self._prefix + prefix)
            found = {
                blob.name.removeprefix(self._prefix): Entry(
                    blob.generation, (blob.metadata or {}).get("sha256")
                )
                for blob in blobs
                if blob.size or not blob.name.endswith("/")  # The console's folder markers.
            }
        return {name: found[name] for name in found if prefix.endswith("/") or name == prefix}

    def read(self, name: str) -> tuple[bytes, int]:
        with self._explained(), suppress(exceptions.NotFound):
            blob = self._bucket.blob(self._prefix + name)
            return blob.download_as_bytes(), int(blob.generation)
        return b"", ABSENT

    def write(self, name: str, content: bytes | Path, generation: int) -> None:
        with self._explained():
            if isinstance(content, Path):
                blob = self._new_blob(name, files.sha256_of(content))
                blob.upload_from_filename(
                    content, blob.content_type, if_generation_match=generation
                )
            else:
                blob = self._new_blob(name, hashlib.sha256(content).hexdigest())
                blob.upload_from_string(content, blob.content_type, if_generation_match=generation)

    def copy(self, source: str, name: str, generation: int) -> None:
        with self._explained():
            original = self._bucket.get_blob(self._prefix + source)
            if original is None:
                raise Conflict(source)
            # Without metadata of its own, a copy would inherit its source's Cache-Control.
            blob, token = self._new_blob(name, (original.metadata or {}).get("sha256")), None
            try:
                while token := blob.rewrite(original, token, if_generation_match=generation)[0]:
                    pass
            except exceptions.NotFound as error:
                raise Conflict(source) from error

    def delete(self, name: str, generation: int) -> None:
        with self._explained(), suppress(exceptions.NotFound):
            self._bucket.blob(self._prefix + name).delete(if_generation_match=generation)

    def _new_blob(self, name: str, sha256: str | None) -> Blob:
        blob: Blob = self._bucket.blob(self._prefix + name, chunk_size=_CHUNK_BYTES)
        blob.metadata = {"sha256": sha256}
        types = (kind for endings, kind in _CONTENT_TYPES.items() if name.endswith(endings))
        blob.content_type = next(types, "application/octet-stream")
        changes = name.startswith((*layout.CHANGING, layout.PRIVATE))
        blob.cache_control = "no-cache" if changes else "public, max-age=31536000, immutable"
        return blob

    @contextmanager
    def _explained(self) -> Iterator[None]:
        failure = f"cannot use the destination {self.location}"
        try:
            yield
        except exceptions.PreconditionFailed as error:
            raise Conflict(self.location) from error
        except GoogleAuthError as error:
            advice = (
                "Set up Application Default Credentials, such as GOOGLE_APPLICATION_CREDENTIALS."
            )
            raise PublishError(f"{failure}: {error}", advice) from error
        except (exceptions.Forbidden, exceptions.Unauthorized) as error:
            advice = "The account needs roles/storage.objectUser on the bucket."
            raise PublishError(f"{failure}: {error.message}", advice) from error
        except exceptions.NotFound as error:
            raise PublishError(f"{failure}: the bucket does not exist", "Create it.") from error
        except (exceptions.GoogleAPIError, DataCorruption, OSError) as error:
            advice = "Run the command again: it finishes what was begun."
            raise PublishError(f"{failure}: {error}", advice) from error
