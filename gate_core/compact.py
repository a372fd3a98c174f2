"""In-memory containers that limit the memory used per case: compressed values and lazy sequences."""

import operator
import pickle
import zlib
from collections.abc import Callable, ItemsView, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, overload

# Number of materialized values to cache, so that a short run computes each value once.
_CACHE_SIZE = 256
_WINDOW_BITS = 12
_dictionary_by_kind: dict[object, bytes] = {}


class Packed[T]:  # noqa: PLW1641
    """An immutable value, compressed with the first value of the same `kind` as the zlib dictionary.

    The compressed size leaks information about that first value, so it must never be written to a file.
    """

    __slots__ = ("_data", "_dictionary")

    def __init__(self, value: T, kind: object = None) -> None:
        pickled = pickle.dumps(value)
        self._dictionary = _dictionary_by_kind.setdefault(kind or type(value), pickled)
        compressor = zlib.compressobj(wbits=-_WINDOW_BITS, memLevel=4, zdict=self._dictionary)
        self._data = compressor.compress(pickled) + compressor.flush()

    def unpack(self) -> T:
        value: T = _decompress_value(self._data, self._dictionary)
        return value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packed) and self.unpack() == other.unpack()


@lru_cache(3 * _CACHE_SIZE)  # Three values per case: slot, metrics and diagnostics.
def _decompress_value(data: bytes, dictionary: bytes) -> Any:  # noqa: ANN401
    # These bytes were pickled by this process and never left it.
    return pickle.loads(zlib.decompressobj(-_WINDOW_BITS, dictionary).decompress(data))  # noqa: S301


class PackedDict[T](Mapping[str, T], Packed[dict[str, T]]):
    __slots__ = ()

    def __init__(self, mapping: Mapping[str, T]) -> None:
        Packed.__init__(self, dict(mapping), kind=tuple(mapping))

    def __getitem__(self, key: str) -> T:
        return self.unpack()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.unpack())

    def __len__(self) -> int:
        return len(self.unpack())

    def items(self) -> ItemsView[str, T]:
        return self.unpack().items()


class LazySequence[T](Sequence[T]):  # noqa: PLW1641
    """A sequence that computes `build_item(sources[index])` on access."""

    def __init__[SourceT](self, build_item: Callable[[SourceT], T], sources: Sequence[SourceT]) -> None:
        self._indices = range(len(sources))
        self._get_item = lru_cache(_CACHE_SIZE)(lambda index: build_item(sources[index]))

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        if isinstance(index, slice):
            return tuple(map(self._get_item, self._indices[index]))
        return self._get_item(self._indices[index])

    def __iter__(self) -> Iterator[T]:
        return map(self._get_item, self._indices)

    def __len__(self) -> int:
        return len(self._indices)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return False
        return len(self) == len(other) and all(map(operator.eq, self, other, strict=True))
