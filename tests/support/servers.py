"""A network camera and a file server, on loopback."""

import hashlib
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np


def numbered(index):
    """A frame whose brightness is its number."""
    return np.full((48, 64, 3), index % 256, np.uint8)


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def file_server(folder):
    return serving(partial(_Files, directory=folder))


class Camera:
    """Streams MJPEG at 30 FPS. While `stalled`, it accepts connections and sends nothing."""

    def __init__(self, picture=numbered):
        self.picture, self.stalled, self.sent, self.connections = picture, False, 0, 0

    @contextmanager
    def serving(self):
        camera, closing = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                camera.connections += 1
                with suppress(OSError):
                    self.wfile.write(
                        b"HTTP/1.0 200 OK\r\n"
                        b"Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
                    )
                    while not (camera.stalled or closing.is_set()):
                        jpeg = cv2.imencode(".jpg", camera.picture(camera.sent))[1].tobytes()
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}"
                        self.wfile.write(head.encode() + b"\r\n\r\n" + jpeg + b"\r\n")
                        camera.sent += 1
                        time.sleep(1 / 30)
                closing.wait()  # a hung connection never recovers

        with serving(Handler) as url:
            try:
                yield f"{url}/stream"
            finally:
                closing.set()


@contextmanager
def hub(files, home):
    """Stands in for Hugging Face, with these owner/repo/file names. Gives its variables."""
    paths = {
        "/{}/{}/resolve/main/{}".format(*name.split("/", 2)): file for name, file in files.items()
    }

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = paths.get(self.path)
            body = file.read_bytes() if file else b""
            self.send_response(200 if file else 404)
            self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with serving(Hub) as url:
        yield {"HF_ENDPOINT": url, "HF_HOME": str(home), "NO_PROXY": "127.0.0.1"}
