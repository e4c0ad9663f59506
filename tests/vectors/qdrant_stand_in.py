"""A stand-in for a Qdrant server: its REST routes on loopback, over the client's in-memory mode.

It is no real server. It adds what the in-memory mode lacks and the tests need: an API key, index
settings, payload indexes, and the server's rule that a normal vector is not normalised again.
"""

import json
import re
import threading
from collections import defaultdict
from copy import deepcopy
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import patch

import numpy as np
from pydantic_core import to_json
from qdrant_client import QdrantClient, models


class QdrantStandIn(HTTPServer):
    """`before_request` is called with each request's method and path, and may give a status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"qdrant+http://127.0.0.1:{self.server_port}"
        self.api_key = None
        self.before_request = lambda method, path: None
        self.client = QdrantClient(":memory:")
        self._indexes, self._hnsw = defaultdict(dict), defaultdict(dict)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, method, path, body):
        client = self.client
        if path in ("/aliases", "/collections"):
            return client.get_aliases() if path == "/aliases" else client.get_collections()
        if path == "/collections/aliases":
            return client.update_collection_aliases(models.ChangeAliasesOperation(**body).actions)

        name, route, field = re.fullmatch(r"/collections/([^/]+)(/index|.*)/?(.*)", path).groups()
        match method, route:
            case "GET", "":
                return self._describe(name)
            case "PUT", "":
                return self._create(name, models.CreateCollection(**body))
            case "PATCH", "":
                self._hnsw[name] |= body.get("hnsw_config", {})
                return client.update_collection(name, metadata=body.get("metadata"))
            case "DELETE", "":
                self._indexes[name], self._hnsw[name] = {}, {}
                return client.delete_collection(name)
            case "PUT", "/index":
                self._indexes[name][body["field_name"]] = body["field_schema"]
            case "DELETE", "/index":
                del self._indexes[name][field]
            case "PUT", "/points":
                client.upsert(name, models.PointsList(**body).points)
            case "POST", "/points/delete":
                client.delete(name, body["points"])
            case "POST", "/points":
                return client.retrieve(name, body["ids"], with_vectors=body["with_vector"])
            case "POST", "/points/count":
                return client.count(name)
            case "POST", "/points/query":
                return self._search(name, models.QueryRequest(**body).query)
            case "POST", "/points/scroll":
                page = {"limit": body["limit"], "offset": body.get("offset")}
                points, offset = client.scroll(name, with_vectors=body["with_vector"], **page)
                return {"points": points, "next_page_offset": offset}
            case _:
                raise ValueError(f"no route {method} {path}")
        return {"status": "completed"}

    def _create(self, name, request):
        self.client.create_collection(
            name, request.vectors, request.sparse_vectors, metadata=request.metadata
        )
        if request.hnsw_config:
            self._hnsw[name] = request.hnsw_config.model_dump(exclude_none=True)

        collection = self.client._client.collections[name]
        normalised = collection._to_stored_vector

        def stored(vector, vector_name):
            numbers = np.array(vector, np.float32)
            is_normal = np.all(abs((numbers * numbers).sum(axis=-1) - 1) <= 1e-6)
            return numbers if is_normal else normalised(vector, vector_name)

        collection._to_stored_vector = stored
        return True

    def _search(self, name, query):
        """Search a copy: the in-memory mode normalises what it searches, which alters last bits."""
        collection = self.client._client.collections[name]
        with patch.object(collection, "vectors", deepcopy(collection.vectors)):
            return self.client.query_points(name, query)

    def _describe(self, name):
        info = self.client.get_collection(name).model_dump()
        info["config"]["hnsw_config"] |= self._hnsw[name]
        for field, index in self._indexes[name].items():
            params = index if isinstance(index, dict) else None
            kind = params["type"] if params else index
            info["payload_schema"][field] = {"data_type": kind, "params": params, "points": 0}
        return info


class _Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        server, path = self.server, self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        status = server.before_request(self.command, path) or 200
        if self.headers.get("api-key") != server.api_key:
            status = 401

        reply = {"status": {"error": "refused"}}
        if status == 200:
            try:
                reply = {"status": "ok", "result": server.answer(self.command, path, body)}
            except ValueError as error:
                status, reply = 400, {"status": {"error": str(error)}}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(to_json(reply))

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = handle_request

    def log_message(self, *arguments):
        pass
