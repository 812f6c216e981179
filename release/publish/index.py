"""Uploads a release's stored bytes to PyPI, or another package index, through twine."""

import argparse
import hashlib
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import requests
from twine.exceptions import TwineException
from twine.package import PackageFile
from twine.settings import Settings
from twine.utils import make_requests_session

from wheelyard.core import console, files
from wheelyard.core.errors import PublishError, UsageError
from wheelyard.release.dist_files import identify
from wheelyard.release.publish import links
from wheelyard.release.publish.catalog import File, Release, projects_in
from wheelyard.release.publish.storage import Storage

_PATIENCE_SECONDS = 60
_MOST_REDIRECTS = 5
_AGAIN = "Run `wheelyard releases.upload`: it skips what has arrived."


@dataclass(frozen=True)
class Uploaded:
    """File names. In a dry run, `uploaded` has those that would be."""

    index: str
    uploaded: list[str]
    already_there: list[str]


def simple_url_of(upload_url: str) -> str:
    """Most indexes list their files below the upload URL. PyPI's software does so beside it."""
    url = urlsplit(upload_url)
    path = url.path.rstrip("/")
    if path == "/legacy":
        url, path = url._replace(netloc=url.netloc.removeprefix("upload.")), ""
    return url._replace(path=f"{path}/simple/").geturl()


class Index:
    """By upload URL or by its name in `.pypirc`, with the credentials that twine finds."""

    def __init__(self, name: str) -> None:
        parser = argparse.ArgumentParser()
        Settings.register_argparse_arguments(parser)
        choice = {"repository_url": name} if "://" in name else {"repository": name}
        given = vars(parser.parse_args(["--non-interactive", "--disable-progress-bar"]))
        given |= {"repository_url": None} | choice  # Over TWINE_REPOSITORY_URL.
        try:
            with redirect_stdout(sys.stderr):
                self._settings = Settings.from_argparse(argparse.Namespace(**given))
                self._url = self._settings.create_repository().url
        except (TwineException, requests.RequestException) as error:
            advice = "Set TWINE_USERNAME and TWINE_PASSWORD, or describe the index in ~/.pypirc."
            raise UsageError(f"twine cannot use the index {name}: {error}", advice) from error

    def upload(self, storage: Storage, release: Release, *, dry_run: bool) -> Uploaded:
        shown = console.redact(self._url)
        with console.step(f"Upload {release.version} to {shown}") as step, self._explained():
            there = self._already_there(release)
            # An sdist goes last, or pip would build it while the wheels are on their way.
            due = [file for name, file in release.distributions.items() if name not in there]
            due.sort(key=lambda file: not file.name.endswith(".whl"))
            if dry_run:
                step.outcome = "not run, as this is a dry run"
            for file in () if dry_run else due:
                self._send(storage, release, file)
        return Uploaded(shown, [file.name for file in due], there)

    def _already_there(self, release: Release) -> list[str]:
        """twine's own `--skip-existing` compares no bytes, and works only with PyPI."""
        there = []
        for project in projects_in([release]):
            page = self._page_of(project)
            for link in links.links_in(page.content) if page.status_code == HTTPStatus.OK else ():
                if file := release.distributions.get(link.name):
                    sha256 = link.sha256 or self._digest(urljoin(page.url, link.href))
                    if sha256 != file.sha256:
                        raise PublishError(
                            f"{file.name} has sha256 {sha256} at {self._url}, "
                            f"and {file.sha256} here",
                            "An index never replaces a file. Raise the version.",
                        )
                    there.append(file.name)
        return there

    def _page_of(self, project: str) -> requests.Response:
        """An index may redirect to another for a project that it lacks. That proves nothing."""
        url = f"{simple_url_of(self._url)}{project}/"
        for _ in range(_MOST_REDIRECTS):
            page = self._get(url, follow=False)
            further = urljoin(url, page.headers.get("Location", ""))
            if not page.is_redirect or urlsplit(further).netloc != urlsplit(url).netloc:
                break
            url = further
        if page.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            page.raise_for_status()
        return page

    def _send(self, storage: Storage, release: Release, file: File) -> None:
        path = release.path(file)
        with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
            copy = Path(scratch, file.name)
            with copy.open("wb") as target:
                for entry in storage.entries(path).values():
                    storage.download(entry, target.write)
            if files.sha256_of(copy) != file.sha256:
                problem = f"{storage.location}/{path} is missing or has changed"
                raise PublishError(problem, "Run `wheelyard releases.repair`.")
            # A new one each time, because a trusted publisher's token is short-lived.
            repository = self._settings.create_repository()
            reply = repository.upload(PackageFile.from_filename(str(copy), None))
        succeeded = HTTPStatus.OK <= reply.status_code < HTTPStatus.MULTIPLE_CHOICES
        # twine sends again after a failure, which may have been only the reply's.
        if not succeeded and file.name not in self._already_there(release):
            answer = f"{reply.status_code} {reply.reason}"
            denied = reply.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
            advice = f"Check the credentials for {identify(file.name)[0]}. " * denied + _AGAIN
            raise PublishError(f"{self._url} refused {file.name}: {answer}", advice)

    def _digest(self, url: str) -> str:
        digest, reply = hashlib.sha256(), self._get(url, follow=True)
        reply.raise_for_status()
        for piece in reply.iter_content(2**20):
            digest.update(piece)
        return digest.hexdigest()

    def _get(self, url: str, *, follow: bool) -> requests.Response:
        """Credentials go to the upload's own host alone."""
        is_same_host = urlsplit(url)[:2] == urlsplit(self._url)[:2]
        own = self._settings.create_repository().session if is_same_host else None
        return (own or make_requests_session()).get(
            url,
            headers={"Accept": "text/html"},
            stream=True,
            allow_redirects=follow,
            timeout=_PATIENCE_SECONDS,
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (TwineException, requests.RequestException) as error:
            raise PublishError(f"cannot upload to {self._url}: {error}", _AGAIN) from error
