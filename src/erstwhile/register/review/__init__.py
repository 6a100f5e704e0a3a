"""A page on loopback for checking and correcting a register."""

import logging
import secrets
import shlex
import socket
import webbrowser
from contextlib import suppress
from typing import Any

from flask import Flask, Response, abort, g, redirect, request, url_for
from werkzeug.serving import BaseWSGIServer, make_server

from erstwhile.errors import ErstwhileError
from erstwhile.register.archive import as_written
from erstwhile.register.decisions import decide, record_number, undo
from erstwhile.register.find import find_people
from erstwhile.register.identities import known_id
from erstwhile.register.review.content import filled, pair_content
from erstwhile.register.review.queues import QUEUES, next_pair, sample_estimate
from erstwhile.register.state import opened
from erstwhile.register.store import Store, one
from erstwhile.write.report import templates

__all__ = ["make_review_server", "serve"]

_LOOPBACK = "127.0.0.1"
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'nonce-{}'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'"
)


def serve(store: Store, port: int, browser: bool) -> None:
    server, address = make_review_server(store, port)
    print(
        f"Reviewing {store.path} at {address}\nKeep that address to yourself. Ctrl-C stops.",
        flush=True,
    )
    if browser:
        webbrowser.open(address)
    with suppress(KeyboardInterrupt):
        server.serve_forever()


def make_review_server(store: Store, port: int) -> tuple[BaseWSGIServer, str]:
    """The server, and its address, which holds the secret that every request must show."""
    with opened(store) as state:
        _ = state.model  # so that the first page does not wait for it
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise ErstwhileError(f"Cannot listen on port {port}: choose another --port.") from error
    secret = secrets.token_urlsafe(16)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # it would print names and the secret
    with listener:
        server = make_server(_LOOPBACK, port, _app(store, secret), True, fd=listener.fileno())
    return server, f"http://{_LOOPBACK}:{server.socket.getsockname()[1]}/{secret}/"


def _app(store: Store, secret: str) -> Flask:
    app, pages = Flask(__name__, static_folder=None), _Pages(store)
    app.config["TRUSTED_HOSTS"] = [_LOOPBACK, "localhost"]

    @app.before_request
    def admit() -> None:
        g.nonce = secrets.token_urlsafe(12)
        is_own = request.headers.get("Origin", request.host_url[:-1]) == request.host_url[:-1]
        if not is_own or request.headers.get("Sec-Fetch-Site", "none") not in (
            "none",
            "same-origin",
        ):
            abort(403)

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = _POLICY.format(g.nonce)
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-store"
        return response

    queues = f"<any({', '.join(QUEUES)}):queue>"
    app.add_url_rule(f"/{secret}/", "start", lambda: redirect(url_for("pair", queue="doubtful")))
    app.add_url_rule(f"/{secret}/{queues}", view_func=pages.pair)
    app.add_url_rule(f"/{secret}/{queues}", view_func=pages.answer, methods=["POST"])
    app.add_url_rule(f"/{secret}/search", view_func=pages.search)
    app.add_url_rule(f"/{secret}/person/<person_id>", view_func=pages.person)
    app.register_error_handler(ErstwhileError, lambda error: (pages.page("base", error=error), 400))
    return app


class _Pages:
    def __init__(self, store: Store) -> None:
        self.store, self.templates = store, templates(__name__)
        self.answers: list[tuple[str, str, str]] = []
        """Of this sitting, to undo: left, right and same, different or skip."""
        self.skipped: dict[tuple[int, int], str] = {}
        self.said = ""

    def page(self, name: str, **content: Any) -> str:
        said, self.said = self.said, ""
        usual = {"url": url_for, "nonce": g.nonce, "name": self.store.path.name, "said": said}
        blank = {"queue": None, "error": None, "query": ""}
        return self.templates.get_template(f"{name}.html").render(usual | blank | content)

    def pair(self, queue: str) -> str:
        seed = _seed()
        with opened(self.store) as state:
            ends, waiting = next_pair(state, queue, seed, list(self.skipped))
            if "left" in request.args:
                ends = [record_number(state.db, request.args[side]) for side in ("left", "right")]
            return self.page(
                "pair",
                queue=queue,
                seed=seed,
                waiting=waiting,
                decided=one(state.db, "SELECT count(*) FROM decisions"),
                skipped=[*self.skipped.values()].count(queue),
                estimate=sample_estimate(state.db, seed) if queue == "sample" else None,
                pair=pair_content(state, ends) if ends else None,
            )

    def answer(self, queue: str) -> Any:
        answer, shown = request.form["answer"], {"seed": _seed()} if queue == "sample" else {}
        try:
            if answer == "undo":
                shown |= self._undo()
            elif answer in ("same", "different", "skip"):
                self._answer(request.form["left"], request.form["right"], answer, queue)
        except ErstwhileError as error:
            self.said = str(error)
        return redirect(url_for("pair", queue=queue, **shown), 303)  # type: ignore[arg-type]

    def _answer(self, left: str, right: str, answer: str, queue: str) -> None:
        with opened(self.store, writes=answer != "skip") as state:
            changes = state.db.total_changes
            if answer == "skip":
                self.skipped[record_number(state.db, left), record_number(state.db, right)] = queue
            else:
                sample = _seed() if queue == "sample" else None
                self.said = (
                    f"{left} and {right}: {decide(state, left, right, answer == 'same', sample)}"
                )
            is_new = answer == "skip" or state.db.total_changes > changes
        self.answers += [(left, right, answer)] * is_new

    def _undo(self) -> dict[str, Any]:
        if not self.answers:
            raise ErstwhileError("Nothing has been answered since the page was started.")
        left, right, answer = self.answers[-1]
        with opened(self.store, writes=answer != "skip") as state:
            self.answers.pop()
            if answer == "skip":
                self.skipped.pop(
                    (record_number(state.db, left), record_number(state.db, right)), ""
                )
            else:
                undo(state, left, right)
        self.said = f"Undone: {answer}, for {left} and {right}."
        return {"left": left, "right": right}

    def search(self) -> Any:
        query = request.args.get("q", "").strip()
        with opened(self.store) as state:
            own = one(state.db, "SELECT person_id FROM linked WHERE record_id = ?", query)
            with suppress(ErstwhileError):
                return redirect(url_for("person", person_id=known_id(state.db, own or query)))
            try:
                found = filled(find_people(state, _terms(query), 25))
            except ErstwhileError as error:
                return self.page("base", query=query, error=error)
        return self.page("search", query=query, found=found)

    def person(self, person_id: str) -> str:
        with self.store.transaction() as db:
            current = known_id(db, person_id)
            records = as_written(db, "person_id = ?", current)
            query = "SELECT * FROM log WHERE ?1 IN (person_id, new_id)"
            log = db.execute(query, (current,)).fetchall()
        shown = filled(records.drop("person_id"))
        return self.page("person", person_id=current, records=shown, log=log)


def _seed() -> int:
    return request.args.get("seed", 1, type=int) % 2**31


def _terms(query: str) -> dict[str, str]:
    """`Ann Lee city="St Ives"` is a name and a city."""
    lexer = shlex.shlex(query + '"' * (query.count('"') % 2), posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.commenters, lexer.escape = True, '"', "", ""
    words = list(lexer)
    terms = dict(word.split("=", 1) for word in words if "=" in word)
    return {"name": " ".join(word for word in words if "=" not in word)} | terms
