"""A Cloud Storage server on loopback, with preconditions, checksums, paging and injected faults."""

import base64
import itertools
import json
import re
import select
import sys
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import google_crc32c

LOST_REPLY = "lost reply"
"""The request takes effect, and then the connection drops."""
STALL = "stall"
"""The request has no effect, and gets no reply."""
CORRUPTED = "corrupted"
"""The word `intact` is changed in transit, in the request and in the reply."""


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    def mentions(self, text):
        return text in unquote(self.path) or text.encode() in self.body[:1000]


@dataclass
class Fault:
    """Answers the next `times` matching requests with an HTTP status, or one of the above."""

    matches: Callable[[Request], bool]
    answer: int | str
    times: int = 1


@dataclass
class StoredObject:
    content: bytes
    generation: int
    fields: dict = field(default_factory=dict)
    written: float = field(default_factory=time.time)
    hold: str | None = None
    """Either Temporary or Event-Based."""

    @cached_property
    def checksum(self):
        return crc32c(self.content)


class HttpError(Exception):
    def __init__(self, status, reason="", message=None):
        super().__init__(status)
        detail = {"reason": reason, "message": message or f"refused: {status}"}
        self.status = status
        self.body = {"error": {"code": status, "message": detail["message"], "errors": [detail]}}


def _timestamp(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S.%f}Z"


def crc32c(content):
    return base64.b64encode(google_crc32c.Checksum(content).digest()).decode()


class GcsServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128
    page_size = 3
    latency = 0
    retention_seconds = 0
    default_hold = None

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.buckets = {}
        self.faults = []
        self.requests = []
        self.bytes_received = 0
        self.bytes_soft_deleted = 0
        self.connections = set()
        self._uploads = {}
        self._generations = itertools.count(1000)
        self._lock = threading.Lock()

    def answer(self, request):
        """Return the status, headers and body; or STALL; or None, to drop the connection."""
        time.sleep(self.latency)
        with self._lock:
            self.requests.append(replace(request, body=request.body[:1000]))
            self.bytes_received += len(request.body)
            fault = next((f for f in self.faults if f.times and f.matches(request)), None)
            injected = fault and fault.answer
            if fault:
                fault.times -= 1
            if injected == STALL:
                return STALL
            if injected == CORRUPTED:
                request.body = request.body.replace(b"intact", b"broken")
            try:
                if isinstance(injected, int):
                    raise HttpError(injected)
                reply = self._route(request)
            except HttpError as error:
                reply = _json(error.body, error.status)
            if injected == CORRUPTED:
                return *reply[:2], reply[2].replace(b"intact", b"broken")
            return None if injected == LOST_REPLY else reply

    def wait_until_idle(self):
        """Wait for requests that a killed client sent in full, which still take effect."""
        while any(handler.is_busy() for handler in list(self.connections)):
            time.sleep(0.002)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def _route(self, request):
        bucket, name = "/storage/v1/b/([^/]+)", "/o/([^/]+)"
        routes = {
            "POST /storage/v1/b": self._create_bucket,
            f"GET {bucket}": self._describe_bucket,
            f"GET {bucket}/o": self._list,
            f"GET {bucket}{name}": self._describe,
            f"GET /download{bucket}{name}": self._download,
            f"POST /upload{bucket}/o": self._upload,
            "PUT /resumable/(.+)": self._continue_upload,
            f"POST {bucket}{name}/rewriteTo/b/([^/]+){name}": self._rewrite,
            f"DELETE {bucket}{name}": self._delete,
            "GET /([^/]+)/(.*)": self._download,
        }
        for pattern, handler in routes.items():
            if match := re.fullmatch(pattern, f"{request.method} {request.path}"):
                return handler(request, *map(unquote, match.groups()))
        raise HttpError(400)

    def _objects(self, bucket):
        if bucket not in self.buckets:
            raise HttpError(404)
        return self.buckets[bucket]

    def _object(self, bucket, name):
        if name not in self._objects(bucket):
            raise HttpError(404)
        return self.buckets[bucket][name]

    def _resource(self, bucket, name):
        stored = self._object(bucket, name)
        kept = {}
        if stored.hold:
            kept["temporaryHold" if stored.hold == "Temporary" else "eventBasedHold"] = True
        if self.retention_seconds:
            kept["retentionExpirationTime"] = _timestamp(stored.written + self.retention_seconds)
        return (
            stored.fields
            | kept
            | {
                "bucket": bucket,
                "name": name,
                "generation": str(stored.generation),
                "size": str(len(stored.content)),
                "crc32c": stored.checksum,
                "timeCreated": _timestamp(stored.written),
            }
        )

    def _require_generation(self, query, bucket, name):
        stored = self._objects(bucket).get(name)
        current = str(stored.generation if stored else 0)
        if query.get("ifGenerationMatch", current) != current:
            raise HttpError(412)

    def _retire(self, bucket, name):
        stored = self.buckets[bucket][name]
        subject, until = f"Object '{bucket}/{name}' is", stored.written + self.retention_seconds
        refusal = "cannot be deleted, overwritten or archived until"
        if stored.hold:
            message = f"{subject} under active {stored.hold} hold and {refusal} hold is removed."
            raise HttpError(403, "forbidden", message)
        if self.retention_seconds and until > time.time():
            policy = "subject to bucket's retention policy"
            message = f"{subject} {policy} and {refusal} {_timestamp(until)}"
            raise HttpError(403, "retentionPolicyNotMet", message)
        self.bytes_soft_deleted += len(stored.content)

    def _commit(self, query, bucket, name, fields, content):
        self._require_generation(query, bucket, name)
        if "crc32c" in fields and fields["crc32c"] != crc32c(content):
            raise HttpError(400)
        kept = {k: v for k, v in fields.items() if k in ("metadata", "contentType", "cacheControl")}
        if name in self.buckets[bucket]:
            self._retire(bucket, name)
        stored = StoredObject(content, next(self._generations), kept, hold=self.default_hold)
        self.buckets[bucket][name] = stored
        return self._resource(bucket, name)

    def _create_bucket(self, request):
        name = json.loads(request.body)["name"]
        self.buckets[name] = {}
        return _json({"name": name})

    def _describe_bucket(self, request, bucket):
        self._objects(bucket)
        return _json({"name": bucket})

    def _list(self, request, bucket):
        prefix, after = request.query.get("prefix", ""), request.query.get("pageToken", "")
        names = sorted(n for n in self._objects(bucket) if n.startswith(prefix) and n > after)
        page = {"items": [self._resource(bucket, name) for name in names[: self.page_size]]}
        if len(names) > self.page_size:
            page["nextPageToken"] = names[self.page_size - 1]
        return _json(page)

    def _describe(self, request, bucket, name):
        return _json(self._resource(bucket, name))

    def _download(self, request, bucket, name):
        stored = self._object(bucket, name)
        self._require_generation(request.query, bucket, name)
        headers = {
            "Content-Type": stored.fields.get("contentType", "application/octet-stream"),
            "Cache-Control": stored.fields.get("cacheControl", "public, max-age=3600"),
            "X-Goog-Generation": str(stored.generation),
            "X-Goog-Hash": f"crc32c={stored.checksum}",
        }
        return 200, headers, stored.content

    def _upload(self, request, bucket):
        if request.query["uploadType"] == "resumable":
            fields, key = json.loads(request.body), uuid.uuid4().hex
            fields.setdefault("contentType", request.headers["X-Upload-Content-Type"])
            self._require_generation(request.query, bucket, fields["name"])
            self._uploads[key] = (request.query, bucket, fields, bytearray())
            return 200, {"Location": f"{self.url}/resumable/{key}"}, b""
        boundary = b"--" + request.headers.get_param("boundary").encode()
        parts = request.body.split(boundary)[1:3]
        described, content = (part.partition(b"\r\n\r\n")[2][:-2] for part in parts)
        fields = json.loads(described)
        return _json(self._commit(request.query, bucket, fields["name"], fields, content))

    def _continue_upload(self, request, key):
        query, bucket, fields, received = self._uploads[key]
        span, total = request.headers["Content-Range"].removeprefix("bytes ").split("/")
        if span != "*":
            received[int(span.partition("-")[0]) :] = request.body
        if total != str(len(received)):
            return 308, {"Range": f"bytes=0-{len(received) - 1}"}, b""
        return _json(self._commit(query, bucket, fields["name"], fields, bytes(received)))

    def _rewrite(self, request, source_bucket, source, bucket, name):
        stored = self._object(source_bucket, source)
        size, generation = str(len(stored.content)), str(stored.generation)
        if request.query.get("ifSourceGenerationMatch", generation) != generation:
            raise HttpError(412)
        if "rewriteToken" not in request.query:
            unfinished = {"done": False, "rewriteToken": "more", "totalBytesRewritten": "0"}
            return _json(unfinished | {"objectSize": size})
        given = {k: v for k, v in json.loads(request.body or "{}").items() if k != "name"}
        resource = self._commit(request.query, bucket, name, given or stored.fields, stored.content)
        return _json(
            {"done": True, "totalBytesRewritten": size, "objectSize": size, "resource": resource}
        )

    def _delete(self, request, bucket, name):
        self._object(bucket, name)
        self._require_generation(request.query, bucket, name)
        self._retire(bucket, name)
        del self.buckets[bucket][name]
        return 204, {}, b""


def _json(value, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(value).encode()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    serving = False

    def handle(self):
        self.server.connections.add(self)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self)

    def is_busy(self):
        """A dead client's connection is readable until this thread has seen its end."""
        with suppress(ValueError, OSError):
            return self.serving or bool(select.select([self.connection], [], [], 0)[0])
        return False

    def respond(self):
        self.serving = True
        try:
            self._respond()
        finally:
            self.serving = False

    def _respond(self):
        url = urlsplit(self.path)
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        reply = self.server.answer(request) if len(body) == length else None
        if reply == STALL:
            self.rfile.read(1)  # Until the client hangs up.
        if reply in (None, STALL):
            self.close_connection = True
            return
        status, headers, content = reply
        self.send_response(status)
        for key, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
