"""Small facts about the whole job, each a JSON value under a key."""

import json
from typing import Any

from crawler.store.protocol import Reader, Store

_GET = "SELECT value FROM meta WHERE key = $1"


def read(reader: Reader, key: str, default: Any = None) -> Any:
    return next((json.loads(text) for (text,) in reader.rows(_GET, key)), default)


async def get(store: Store, key: str, default: Any = None) -> Any:
    text = await store.value(_GET, key)
    return default if text is None else json.loads(text)


async def put(store: Store, key: str, value: Any) -> None:
    upsert = "INSERT INTO meta VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
    await store.execute(upsert, key, json.dumps(value))
