"""Cells are classified once: learning classes after a count reuses what the count worked out."""

import threading
import weakref
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from cellseg_desktop.geometry import Outlines

if TYPE_CHECKING:
    from cellseg_desktop.slides import Slide

CACHE_BYTES = 96 << 20
_ENTRY_OVERHEAD = 600

Answer = tuple[NDArray, NDArray]  # logits and embeddings
Classify = Callable[[Any, Outlines, "Slide", float], Answer]

_cache: LRUCache[tuple, Answer] = LRUCache(CACHE_BYTES, lambda row: row[0].nbytes + row[1].nbytes + _ENTRY_OVERHEAD)
_lock = threading.Lock()


def cached_by_cell(classify: Classify) -> Classify:
    """For a method's `classify`. A cell is known by its bounds and its area, so a reshaped one is classified anew."""

    @wraps(classify)
    def cached(method: Any, outlines: Outlines, slide: "Slide", downsample: float) -> Answer:
        context = weakref.ref(method), slide.fingerprint, downsample
        keys = [(context, row.tobytes()) for row in np.column_stack([outlines.bounds(), outlines.areas().round(2)])]
        with _lock:
            rows = {key: _cache[key] for key in keys if key in _cache}
        if missing := [index for index, key in enumerate(keys) if key not in rows]:
            answers = classify(method, outlines.take(np.array(missing)), slide, downsample)
            with _lock:
                for index, logits, embedding in zip(missing, *answers, strict=True):
                    rows[keys[index]] = _cache[keys[index]] = logits.copy(), embedding.copy()
        return np.stack([rows[key][0] for key in keys]), np.stack([rows[key][1] for key in keys])

    return cached
