"""A small WebHDFS server over a folder, to try Hadoop's real client on a file system that is not local."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


def status(path, name=""):
    found, kind = path.stat(), "DIRECTORY" if path.is_dir() else "FILE"
    fixed = {"accessTime": 0, "blockSize": 2**27, "group": "g", "owner": "o", "permission": "777", "replication": 1}
    return fixed | {
        "length": found.st_size * path.is_file(),
        "modificationTime": int(found.st_mtime * 1e3),
        "pathSuffix": name,
        "type": kind,
    }


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        url = urlsplit(self.path)
        self.query, body = dict(parse_qsl(url.query)), self.body()
        path = self.located(unquote(url.path).removeprefix("/webhdfs/v1"))
        try:
            with self.server.lock:
                answer = getattr(self, self.query["op"].lower())(path, body)
        except FileNotFoundError:
            answer = 404, self.failure("java.io.FileNotFoundException")
        except AttributeError:
            answer = 400, self.failure("java.lang.UnsupportedOperationException")
        code, content = answer if isinstance(answer, tuple) else (200, answer)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(code)  # with no Content-Type, because the client in pip's pyspark cannot parse one
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Location", f"http://127.0.0.1:{self.server.server_port}{self.path}&data=true")
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass

    def body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def located(self, name):
        return self.server.root / name.lstrip("/")

    def failure(self, name, message=None):
        kind = {"exception": name.rpartition(".")[2], "javaClassName": name}
        return {"RemoteException": kind | {"message": message or self.path}}

    def getfilestatus(self, path, _):
        return {"FileStatus": status(path)}

    def liststatus(self, path, _):
        found = [status(child, child.name) for child in sorted(path.iterdir())] if path.is_dir() else [status(path)]
        return {"FileStatuses": {"FileStatus": found}}

    def getfileblocklocations(self, path, _):
        return {"BlockLocations": {"BlockLocation": []}}

    def gethomedirectory(self, path, _):
        return {"Path": "/"}

    def mkdirs(self, path, _):
        path.mkdir(parents=True, exist_ok=True)
        return {"boolean": True}

    def create(self, path, body):
        if "data" not in self.query:
            return 307, b""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(body)
        return 201, b""

    def open(self, path, _):
        return path.read_bytes()[int(self.query.get("offset", 0)) :] if "data" in self.query else (307, b"")

    def rename(self, path, _):
        target = self.located(self.query["destination"])
        target = target / path.name if target.is_dir() else target
        return {"boolean": path.exists() and not target.exists() and bool(path.rename(target))}

    def delete(self, path, _):
        existed = path.exists()
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        return {"boolean": existed}


@contextmanager
def serving(root):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root, server.lock = root, threading.Lock()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"webhdfs://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
