"""Translate between the names in code and the names that a file format stores."""

from collections.abc import Mapping


def rename_keys[T](values: Mapping[str, T], names: Mapping[str, str]) -> dict[str, T]:
    """Return `values` with each key replaced by `names[key]`.

    Raises KeyError unless both have exactly the same keys, so that a renamed or added field
    cannot change a file format silently.
    """
    if mismatched := values.keys() ^ names.keys():
        raise KeyError(f"keys do not match the stored-name map: {sorted(mismatched)}")
    return {names[key]: value for key, value in values.items()}


def invert_names(names: Mapping[str, str]) -> dict[str, str]:
    return {stored_name: name for name, stored_name in names.items()}
