"""Runs the real LightRAG on a folder, with local stand-ins for its model and tokenizer.

    python lightrag_driver.py FOLDER insert "Ada knows Babbage."
    python lightrag_driver.py FOLDER query Ada

Both print the graph's labels, and `query` adds what retrieval found, as JSON.
"""

import asyncio
import json
import re
import sys
import zlib

import numpy
from lightrag import LightRAG, QueryParam
from lightrag.utils import EmbeddingFunc, Tokenizer

DIMENSIONS = 64


class Characters:
    def encode(self, content):
        return [ord(character) for character in content]

    def decode(self, tokens):
        return "".join(map(chr, tokens))


async def embed(texts, **_):
    vectors = numpy.full((len(texts), DIMENSIONS), 0.001)
    for row, text in enumerate(texts):
        for word in re.findall(r"\w+", text.lower()):
            vectors[row, zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vectors


def model_for(document):
    async def extract(*_, **__):
        rows = []
        for one, other in re.findall(r"(\w+) knows (\w+)", document):
            rows += [("entity", name, "person", f"{name} is a person") for name in (one, other)]
            rows.append(("relation", one, other, "knows", f"{one} knows {other}"))
        return "\n".join([*map("<|#|>".join, rows), "<|COMPLETE|>"])

    return extract


async def main(folder, action, text):
    rag = LightRAG(
        working_dir=folder,
        llm_model_func=model_for(text),
        embedding_func=EmbeddingFunc(embedding_dim=DIMENSIONS, func=embed),
        tokenizer=Tokenizer("characters", Characters()),
        entity_extract_max_gleaning=0,
    )
    await rag.initialize_storages()

    answer = {}
    if action == "insert":
        await rag.ainsert(text)
    else:
        wanted = QueryParam(mode="mix", ll_keywords=[text], hl_keywords=[text], enable_rerank=False)
        found = (await rag.aquery_data(text, wanted)).get("data", {})
        answer["entities"] = sorted(each["entity_name"] for each in found.get("entities", []))
        answer["chunks"] = sorted(each["content"] for each in found.get("chunks", []))

    answer["labels"] = sorted(await rag.get_graph_labels())
    await rag.finalize_storages()
    print(json.dumps(answer))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
