"""The releases of the local GitHub server. A published one is immutable unless a test says not."""

import hashlib

from support.fake_repo import REPO


class HttpError(Exception):
    """An error response: its status and message."""


class Releases:
    """Part of `GitHubServer`, which has `releases` by id."""

    has_immutable_releases = True
    latest_tag = None

    def release(self, tag):
        (found,) = (one for one in self.releases.values() if one["tag_name"] == tag)
        return found

    def add_release(self, tag_name, *, draft=False, target_commitish="main", **fields):
        number = next(self._ids)
        own = {"id": number, "tag_name": tag_name, "target_commitish": target_commitish}
        self.releases[number] = own | {"draft": True, "prerelease": False, "assets": []} | fields
        return self._repos_update_release(number, draft=draft)[1]

    def _release(self, number):
        if (stored := self.releases.get(number)) is None:
            raise HttpError(404, "Not Found")
        return stored | {
            "assets": self._repos_list_release_assets(number)[1],
            "html_url": f"https://github.example/{REPO}/releases/tag/{stored['tag_name']}",
            "upload_url": f"{self.url}/repos/{REPO}/releases/{number}/assets{{?name,label}}",
            "immutable": self.has_immutable_releases and not stored["draft"],
        }

    def _repos_list_releases(self):
        return 200, [self._release(number) for number in reversed(self.releases)]

    def _repos_create_release(self, **fields):
        if len(fields["body"]) > 125_000:
            raise HttpError(422, "body is too long")
        return 201, self.add_release(**fields)

    def _repos_update_release(self, release_id, make_latest="true", **fields):
        stored, was_draft = self.releases[release_id], self._release(release_id)["draft"]
        stored |= fields
        tag = stored["tag_name"]
        if was_draft and not stored["draft"] and not self.repo.git("tag", "--list", tag):
            self.repo.git("tag", tag, stored["target_commitish"])
        if make_latest == "true" and not (stored["draft"] or stored["prerelease"]):
            self.latest_tag = tag
        return 200, self._release(release_id)

    def _repos_delete_release(self, release_id):
        del self.releases[self._release(release_id)["id"]]
        return 204, None

    def _repos_list_release_assets(self, release_id):
        assets = self.releases[release_id]["assets"]
        return 200, [{key: one[key] for key in one.keys() - {"content"}} for one in assets]

    def _repos_upload_release_asset(self, release_id, name, content):
        assets = self.releases[release_id]["assets"]
        if self._release(release_id)["immutable"]:
            raise HttpError(422, "Cannot upload assets to an immutable release.")
        if any(one["name"] == name for one in assets):
            raise HttpError(422, "already_exists")
        asset = {"id": next(self._ids), "name": name, "state": "uploaded", "size": len(content)}
        asset["digest"] = f"sha256:{hashlib.sha256(content).hexdigest()}"
        assets.append(asset | {"content": content})
        return 201, asset

    def _repos_delete_release_asset(self, asset_id):
        for release in self.releases.values():
            release["assets"] = [one for one in release["assets"] if one["id"] != asset_id]
        return 204, None
