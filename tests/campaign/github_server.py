"""A local mock of GitHub's REST API."""

import json
import threading
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "secret-token"


class _RequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        """Suppress the access log."""

    def _send_json(self, status, body, extra_headers=None):
        data = json.dumps(body).encode()
        headers = {"Content-Length": len(data), **self.server.build_rate_limit_headers(), **(extra_headers or {})}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def _send_page(self, records, path, query):
        page_size = min(int(query.get("per_page", 30)), self.server.max_page_size)
        page_number = int(query.get("page", 1))
        end_index = page_number * page_size
        next_url = f"{self.server.origin}{path}?{urlencode(query | {'page': page_number + 1})}"
        headers = {"Link": f'<{next_url}>; rel="next"'} if end_index < len(records) else {}
        self._send_json(200, records[end_index - page_size : end_index], headers)

    def _handle_issue_request(self, request_body):
        if request_body:
            issue_body = json.loads(request_body)["body"]
            if len(issue_body) > 65_536:
                return self._send_json(422, {"message": "Validation Failed"})
            self.server.issue_body = issue_body
        return self._send_json(200, {"body": self.server.issue_body})

    def _handle_request(self):
        server, url = self.server, urlsplit(self.path)
        path, query = url.path.removeprefix(f"{server.api_prefix}/repos/org/lib/"), dict(parse_qsl(url.query))
        server.requests.append((self.command, path))
        request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if server.queued_responses.get(path):
            return self._send_json(*server.queued_responses[path].pop(0))
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self._send_json(401, {"message": f"Bad credentials: {self.headers['Authorization']}"})
        if len(server.requests) > server.rate_limit:
            return self._send_json(403, {"message": "API rate limit exceeded"})
        if path == "issues/1":
            return self._handle_issue_request(request_body)
        resource = server.find_resource(path.split("/"), query)
        if isinstance(resource, list):
            return self._send_page(resource, url.path, query)
        return self._send_json(200, resource) if resource else self._send_json(404, {"message": "Not Found"})

    do_GET = do_PATCH = _handle_request


class GitHubServer(ThreadingHTTPServer):
    """The repository `org/lib`, with one issue.

    `queued_responses` maps a path to the (status, body, headers) to send before its regular response.
    The rate limit counts `requests`, so clearing that list resets it.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.api_prefix = f"/{uuid.uuid4()}"  # annocov caches by URL, and a later server may reuse the port
        self.api_url = self.origin + self.api_prefix
        self.issue_body = None
        self.comments = []
        self.pulls = {}
        self.queued_responses = {}
        self.requests = []
        self.max_page_size = 2
        self.rate_limit = 1000
        self.sends_limit_header = True
        self._clock = datetime.now(UTC)

    def _generate_timestamp(self, days_ago=0):
        self._clock += timedelta(seconds=1)
        return f"{self._clock - timedelta(days=days_ago):%Y-%m-%dT%H:%M:%SZ}"

    def build_rate_limit_headers(self):
        remaining_count = max(0, self.rate_limit - len(self.requests))
        headers = {"x-ratelimit-remaining": remaining_count, "x-ratelimit-reset": int(time.time()) + 3000}
        return headers | {"x-ratelimit-limit": self.rate_limit} if self.sends_limit_header else headers

    def find_resource(self, path_segments, query):
        match path_segments:
            case ["issues", "1", "comments"]:
                return self.comments
            case ["pulls"]:
                state, sort_key = query.get("state", "open"), f"{query.get('sort', 'created')}_at"
                pulls = [pull for pull in self.pulls.values() if state in ("all", pull["state"])]
                return sorted(pulls, key=lambda pull: pull[sort_key], reverse=query.get("direction") != "asc")
            case ["pulls", pull_number]:
                return self.pulls.get(int(pull_number))
            case ["pulls", pull_number, "files"]:
                return self.pulls[int(pull_number)]["files"]
            case ["commits", commit, "pulls"]:
                return [pull for pull in self.pulls.values() if commit in pull.get("merged_commits", ())]

    def add_comment(self, login, body, days_ago=0):
        timestamp = self._generate_timestamp(days_ago)
        comment_id = 100 + len(self.comments)
        self.comments.append(
            {"id": comment_id, "user": {"login": login}, "body": body, "created_at": timestamp, "updated_at": timestamp}
        )

    def edit_comment(self, index, body):
        self.comments[index] |= {"body": body, "updated_at": self._generate_timestamp()}

    def open_pull(self, pull_number, login, title, *paths, base="main", days_ago=0):
        self.pulls[pull_number] = {
            "number": pull_number,
            "state": "open",
            "user": {"login": login},
            "title": title,
            "base": {"ref": base, "repo": {"default_branch": "main"}},
            "created_at": self._generate_timestamp(days_ago),
        }
        self.push_files(pull_number, *paths, days_ago=days_ago)

    def update_pull(self, pull_number, days_ago=0, **fields):
        self.pulls[pull_number] |= {"updated_at": self._generate_timestamp(days_ago), **fields}

    def push_files(self, pull_number, *paths, days_ago=0):
        files = [{"filename": path} for path in paths]
        self.update_pull(pull_number, days_ago, files=files, head={"sha": self._generate_timestamp()})

    def merge_pull(self, pull_number, *commits, days_ago=0):
        """Mark the PR as merged. `commits` are those that the merge added to the base branch, oldest first."""
        self.update_pull(
            pull_number,
            days_ago,
            state="closed",
            merged_at=self._generate_timestamp(days_ago),
            merge_commit_sha=commits[-1],
            merged_commits=commits,
        )


@contextmanager
def serve_github():
    with GitHubServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
