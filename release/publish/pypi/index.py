"""Upload a release's stored files to PyPI or another package index, through twine."""

import argparse
import hashlib
import html
import re
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from urllib.parse import urljoin, urlsplit

import requests
from twine.exceptions import TwineException
from twine.package import PackageFile
from twine.settings import Settings
from twine.utils import make_requests_session

from wheelyard.core import console, secrets
from wheelyard.core.errors import PublishError, UsageError
from wheelyard.release.dist.files import identify
from wheelyard.release.publish.catalog.model import File, Release, projects_in
from wheelyard.release.publish.site import links
from wheelyard.release.publish.storage.interface import Storage

_TIMEOUT_SECONDS = 60
_MAX_REDIRECTS = 5
_REASON_LENGTH = 800
_HOW_TO_RESUME = (
    "Run `wheelyard releases.upload`: it skips the files that are already uploaded. "
    "PyPI takes a version's files for only 14 days after its first."
)


@dataclass(frozen=True)
class Uploaded:
    """The file names in an upload. In a dry run, `uploaded` lists what would be sent."""

    index: str
    uploaded: list[str]
    already_there: list[str]


def simple_url_of(upload_url: str) -> str:
    """Guess an index's `simple/` URL: beside `/legacy/` on PyPI, else below the upload URL."""
    url = urlsplit(upload_url)
    path = url.path.rstrip("/")
    if path == "/legacy":
        url, path = url._replace(netloc=url.netloc.removeprefix("upload.")), ""
    return url._replace(path=f"{path}/simple/").geturl()


class Index:
    """A package index, given by upload URL or by name in `.pypirc`. twine finds credentials."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._settings = self._log_in()  # Now only to find missing credentials before a build.
        self._url = self._settings.create_repository().url

    @property
    def is_pypi(self) -> bool:
        """Whether it is PyPI, TestPyPI or another server of the same software."""
        return urlsplit(self._url).path.rstrip("/") == "/legacy"

    def _log_in(self) -> Settings:
        """Find credentials afresh. A trusted publisher's token lasts only 15 minutes."""
        parser, name = argparse.ArgumentParser(), self._name
        Settings.register_argparse_arguments(parser)
        choice = {"repository_url": name} if "://" in name else {"repository": name}
        options = vars(parser.parse_args(["--non-interactive", "--disable-progress-bar"]))
        options |= {"repository_url": None} | choice  # Overrides TWINE_REPOSITORY_URL.
        try:
            with redirect_stdout(sys.stderr):
                settings = Settings.from_argparse(argparse.Namespace(**options))
                settings.create_repository()
        except (TwineException, requests.RequestException) as error:
            advice = "Set TWINE_USERNAME and TWINE_PASSWORD, or describe the index in ~/.pypirc."
            raise UsageError(f"twine cannot use the index {name}: {error}", advice) from error
        return settings

    def upload(self, storage: Storage, release: Release, *, dry_run: bool) -> Uploaded:
        shown_url = secrets.redact(self._url)
        try:
            with console.step(f"Upload {release.version} to {shown_url}") as step:
                self._settings = self._log_in()
                existing = self._list_existing(release)
                pending = [one for one in release.unlabelled.values() if one.name not in existing]
                # An sdist goes last, or pip would build it until the wheels arrive.
                pending.sort(key=lambda file: not file.name.endswith(".whl"))
                if dry_run:
                    step.outcome = "not run, as this is a dry run"
                else:
                    for file in pending:
                        storage.retry_on_conflict(partial(self._send, storage, release, file))
        except (TwineException, requests.RequestException) as error:
            raise PublishError(f"cannot upload to {self._url}: {error}", _HOW_TO_RESUME) from error
        return Uploaded(shown_url, [file.name for file in pending], existing)

    def _list_existing(self, release: Release) -> list[str]:
        """List the files that the index has, and refuse one that has other bytes there."""
        # twine's `--skip-existing` compares no bytes, and works only with PyPI.
        existing = []
        for project in projects_in([release]):
            for link in self._fetch_links(project):
                if file := release.dist_files.get(link.name):
                    sha256 = link.sha256 or self._download_sha256(link.href)
                    if sha256 != file.sha256:
                        raise PublishError(
                            f"{file.name} has sha256 {sha256} at {self._url}, "
                            f"and {file.sha256} here",
                            "An index never replaces a file. Raise the version.",
                        )
                    existing.append(file.name)
        return existing

    def _fetch_links(self, project: str) -> list[links.Link]:
        """Read a project's page. A redirect to another host means that this index lacks it."""
        url = f"{simple_url_of(self._url)}{project}/"
        for _ in range(_MAX_REDIRECTS):
            page = self._get(url, follow=False)
            location = urljoin(url, page.headers.get("Location", ""))
            if not page.is_redirect or urlsplit(location).netloc != urlsplit(url).netloc:
                break
            url = location
        if page.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            page.raise_for_status()
        found = links.parse(page.content) if page.status_code == HTTPStatus.OK else []
        return [link._replace(href=urljoin(page.url, link.href)) for link in found]

    def _send(self, storage: Storage, release: Release, file: File) -> None:
        name = release.path(file)
        problem = f"{storage.location}/{name} is missing or has changed"
        damaged = PublishError(problem, "Run `wheelyard releases.repair`.")
        with storage.checked_copy(name, file.sha256, damaged) as copy, redirect_stdout(sys.stderr):
            self._settings = self._log_in()
            repository = self._settings.create_repository()
            reply = repository.upload(PackageFile.from_filename(str(copy), None))
        succeeded = HTTPStatus.OK <= reply.status_code < HTTPStatus.MULTIPLE_CHOICES
        # If only the reply was lost, twine's retry is refused although the file has arrived.
        if not succeeded and file.name not in self._list_existing(release):
            answer, advice = f"{reply.status_code} {reply.reason}", _HOW_TO_RESUME
            if reply.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                advice = f"Check the credentials for {identify(file.name)[0]}. {advice}"
            reason = " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", reply.text[: 2**16])).split())
            if "older than 14 days" in reason:
                advice = "PyPI will never take the remaining files. Release a new version."
            problem = f"{self._url} refused {file.name}: {answer}\n{reason[:_REASON_LENGTH]}"
            raise PublishError(problem.rstrip(), advice)

    def _download_sha256(self, url: str) -> str:
        digest, reply = hashlib.sha256(), self._get(url, follow=True)
        reply.raise_for_status()
        for chunk in reply.iter_content(2**20):
            digest.update(chunk)
        return digest.hexdigest()

    def _get(self, url: str, *, follow: bool) -> requests.Response:
        """Send a GET request, with credentials only if it goes to the upload's own host."""
        is_same_host = urlsplit(url)[:2] == urlsplit(self._url)[:2]
        authenticated = self._settings.create_repository().session if is_same_host else None
        return (authenticated or make_requests_session()).get(
            url,
            headers={"Accept": "text/html"},
            stream=True,
            allow_redirects=follow,
            timeout=_TIMEOUT_SECONDS,
        )
