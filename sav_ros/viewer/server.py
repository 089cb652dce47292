"""The page's server. It answers only this machine, and only under the token in its address."""

import json
import logging
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import cv2
import numpy as np
import waitress
from flask import Blueprint, Flask, Response, abort, request

from sav_ros.errors import InputError, SavError
from sav_ros.pipeline.pairing import LEFT, RIGHT
from sav_ros.viewer.workbench import Answer, Workbench

_LOOPBACK = "127.0.0.1"
# Any port, since an ssh tunnel may use another. A rebound DNS entry would show in the name.
_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def serve(bench: Workbench, port: int, announce: Callable[[str], None]) -> None:
    """Until interrupted. `announce` is given the page's address. Port 0 takes a free one."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server: Any = waitress.create_server(
        application(bench, token),
        host=_LOOPBACK,
        port=port,
        threads=6,
        max_request_body_size=2**16,
        outbuf_overflow=2**26,
    )
    try:
        announce(f"http://{_LOOPBACK}:{server.effective_port}/{token}/")
        server.run()
    finally:
        server.close()


def application(bench: Workbench, token: str) -> Flask:
    """Everything lies under /TOKEN/."""
    app = Flask(__name__, static_folder=None)

    @app.before_request
    def admit() -> None:
        host, given = request.headers.get("Host", ""), (request.path + "/").split("/")[1]
        own = request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        known = secrets.compare_digest(given.encode(errors="replace"), token.encode())
        if not (_HOST.fullmatch(host) and own and known):
            abort(403, "Open the whole address that `sav view` printed.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(SavError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[Answer, int]:
        return {"error": str(error)}, 400 if isinstance(error, SavError) else 500

    for routes in _page(), _pictures(bench), _segments(bench):
        app.register_blueprint(routes, url_prefix=f"/{token}")
    return app


def _page() -> Blueprint:
    """Its files are read now, so no request ever names a path."""
    routes = Blueprint("page", __name__)
    paths = (path for path in Path(__file__).with_name("page").iterdir() if path.suffix in _TYPES)
    files = {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in paths}

    @routes.get("/")
    @routes.get("/<name>")
    def file(name: str = "index.html") -> Response:
        data, kind = files.get(name) or abort(404)
        return Response(data, mimetype=kind)

    return routes


def _pictures(bench: Workbench) -> Blueprint:
    routes, frames = Blueprint("pictures", __name__), bench.frames

    @routes.get("/api/recording")
    def recording() -> Answer:
        ramp = cv2.applyColorMap(np.arange(20, 256, dtype=np.uint8)[:, None], cv2.COLORMAP_TURBO)
        return {
            "name": frames.recording.name,
            "first": frames.recording.indices[0],
            "last": frames.recording.indices[-1],
            "table": str(bench.table.path),
            "ramp": ramp[:, 0, ::-1].tolist(),
        }

    @routes.get("/api/frames/<int:index>/<any(left, right):side>.jpg")
    def picture(index: int, side: str) -> Response:
        data = frames.picture(index, LEFT if side == "left" else RIGHT)
        if side == "left":
            frames.visit(index)
        return Response(data, mimetype="image/jpeg")

    @routes.get("/api/frames/<int:index>/depth")
    def depth(index: int) -> Response:
        metres, warning = frames.depth(index)
        about = {"height": metres.shape[0], "width": metres.shape[1], "warning": warning}
        headers = {"X-About": json.dumps(about)}
        return Response(metres.tobytes(), mimetype="application/octet-stream", headers=headers)

    return routes


def _segments(bench: Workbench) -> Blueprint:
    routes, lock = Blueprint("segments", __name__), Lock()

    def locked(action: Callable[..., Any], *arguments: Any) -> Any:
        with lock:
            bench.refresh()
            return action(*arguments)

    def asked() -> Answer:
        if not isinstance(body := request.get_json(), dict):
            raise InputError("the request must be a JSON object")
        return body

    @routes.get("/api/segments")
    def segments() -> Answer:
        return locked(bench.segments)

    @routes.get("/api/frames/<int:index>")
    def frame(index: int) -> Answer:
        bench.frames.pair(index)  # read outside the lock, so that no click waits for it
        return locked(bench.frame, index)

    @routes.get("/api/frames/<int:index>/lengths")
    def lengths(index: int) -> Answer:
        with suppress(SavError):
            bench.frames.pair(index)
        return locked(bench.lengths, index)

    @routes.post("/api/segments")
    def add() -> Answer:
        return locked(bench.add, asked())

    @routes.route("/api/segments/<int:key>", methods=["PATCH", "DELETE"])
    def edit(key: int) -> Answer:
        return locked(bench.edit, key, asked() if request.method == "PATCH" else None)

    @routes.post("/api/<any(undo, redo):verb>")
    def undo(verb: str) -> Answer:
        return locked(bench.undo, verb == "redo")

    @routes.get("/api/lengths.csv")
    def export() -> Response:
        return Response(locked(bench.export), mimetype="text/csv")

    return routes
