"""Advice names an option as its reader knows it: a keyword, a command's flag or a notebook's setting."""

_names: dict[str, str] = {}


def name_options(**names: str) -> None:
    """From now on, advice says ``names[keyword]`` for each of these keyword arguments."""
    _names.update(names)


def named(keyword: str) -> str | None:
    return _names.get(keyword)


def option(keyword: str) -> str:
    return named(keyword) or f"{keyword}="
