"""Which models a server has, and their configs."""

from dataclasses import dataclass, field

import grpc
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.configs.findings import joined, likely_spelling
from triton_casebook.errors import CasebookError
from triton_casebook.privacy import hide_config_secrets, keep, scrub
from triton_casebook.servers import Triton
from triton_casebook.servers.triton import CallFailed, config_text
from triton_casebook.view.text import plain_text


@dataclass
class Survey:
    configs: dict[str, ModelConfig] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    """The models that are not ready, with Triton's reason."""
    not_seen: list[str] = field(default_factory=list)
    idle: list[str] = field(default_factory=list)
    """In the repository, but unloaded or never asked for."""
    unready: list[str] = field(default_factory=list)
    """Loaded, but their readiness check fails."""
    is_ready: bool = True
    """What the server's own readiness check says."""


def survey(server: Triton, model: str | None) -> Survey:
    """``model`` and its steps, or else every model."""
    found = _every_model(server) if model is None else Survey(_with_steps(server, model))
    for config in found.configs.values():
        keep(config.name, *(tensor.name for tensor in (*config.input, *config.output)))
        hide_config_secrets(config_text(config), *found.configs)
    try:
        found.is_ready = server.call("ServerReady").ready
        found.unready = [name for name in found.configs if not server.has_model(name)]
    except CallFailed as error:
        found.not_seen.append(f"whether the server and its models are ready: {error.details}")
    return found


def _with_steps(server: Triton, model: str) -> dict[str, ModelConfig]:
    keep(model)
    try:
        if model:
            return {config.name: config for config in server.configs(model)}
    except CallFailed as error:
        _raise_unless_absent(server, error)
    raise CasebookError(plain_text(f"The server has no ready model {model!r}. {_why_absent(server, model)}"))


def _why_absent(server: Triton, model: str) -> str:
    try:
        index = _index(server)
    except CasebookError:
        return "Check the name, and the server's log."
    if model in index.failed:
        return f"Triton says: {index.failed[model]}. Give that text to `triton-casebook explain`."
    if model in index.idle:
        return "It is in the repository, but not loaded."
    if model in index.configs:
        return "It is listed, but its config or a step's was not given. Probe the whole server to see why."
    likely = likely_spelling(model, index.configs)
    listed = f"It has: {joined(sorted(index.configs), 20)}." if index.configs else "It has none."
    return f"Did you mean {likely!r}? {listed}" if likely else listed


def _index(server: Triton) -> Survey:
    """A survey whose configs hold only their names."""
    found = Survey()
    try:
        entries = server.call("RepositoryIndex").models
    except CallFailed as error:
        entries = []
        index_failure: str | None = error.details
    else:
        index_failure = None
    ready = {entry.name for entry in entries if entry.state == "READY"}
    try:  # the index lacks uploaded models
        ready |= {each.name for each in server.call("ModelStatistics").model_stats}
    except CallFailed:
        if index_failure is not None:
            raise CasebookError(
                f"The server does not list its models ({plain_text(index_failure)}). Name one with --model, "
                "or give the header that it asks for."
            ) from None
    if index_failure is not None:
        found.not_seen.append(f"models that failed to load. The index could not be read: {index_failure}")
    keep(*ready, *(entry.name for entry in entries))
    found.configs = {name: ModelConfig(name=name) for name in sorted(ready)}
    for entry in entries:
        if entry.state == "UNAVAILABLE" and entry.reason not in ("", "unloaded"):
            version = f"version {entry.version}: " if entry.name in ready else ""
            found.failed[entry.name] = version + " ".join(scrub(entry.reason).split())
    found.idle = sorted({entry.name for entry in entries} - ready - set(found.failed))
    return found


def _every_model(server: Triton) -> Survey:
    found = _index(server)
    unread = {}
    for name in list(found.configs):
        try:
            found.configs[name] = server.config(name)
        except CallFailed as error:
            _raise_unless_absent(server, error)
            unread[name] = error.details
            del found.configs[name]
    if unread:
        cause = next(iter(unread.values()))
        hint = " Only gRPC can ask for such a name." if server.endpoint.is_http and "%" in cause else ""
        found.not_seen.append(f"{joined(list(unread))}, for which no config was given: {cause}.{hint}")
    # Judged without a step's config, an ensemble would seem to lack the step.
    while lacking := [name for name, config in found.configs.items() if _steps(config) & unread.keys()]:
        found.not_seen.append(f"{joined(lacking)}, for lack of a step's config.")
        for name in lacking:
            unread[name] = ""
            del found.configs[name]
    if not (found.configs or found.failed or unread):
        found.not_seen.append("any model. The server has none loaded.")
    return found


def _steps(config: ModelConfig) -> set[str]:
    return {step.model_name for step in config.ensemble_scheduling.step}


def _raise_unless_absent(server: Triton, error: CallFailed) -> None:
    if error.is_refusal:
        raise CasebookError(f"{error} Check --header or TRITON_HEADERS.") from None
    if error.code == grpc.StatusCode.DEADLINE_EXCEEDED or not server.is_alive():
        raise error
