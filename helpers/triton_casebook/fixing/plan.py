"""What ``fix`` will write. Each finding's rule brings its own cure; the plan carries it out."""

import difflib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from triton_casebook.checking.context import Context
from triton_casebook.checking.registry import rules_in
from triton_casebook.checking.result import CheckResult
from triton_casebook.configs import edits
from triton_casebook.configs.findings import Finding
from triton_casebook.configs.model import CONFIG_NAME, ParsedModel
from triton_casebook.configs.source import Source
from triton_casebook.fixing import passthrough
from triton_casebook.fixing.copying import Copy
from triton_casebook.fixing.rewiring import COMMENTS, Incurable, Rewiring
from triton_casebook.privacy import shareable_config
from triton_casebook.versions import CURES

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Change:
    """``code`` is the finding that the change cures. ``file`` is relative to the copy."""

    code: str
    model: str
    file: str
    description: str
    cost: str = ""
    """Empty if it costs nothing."""
    evidence: str = ""
    """Where the cure was seen to hold."""

    @property
    def in_full(self) -> str:
        return self.description + f" The cost: {self.cost}. This cure was {self.evidence}." * bool(self.cost)


@dataclass
class Plan:
    """It is the ``Repair`` that cures are given. Places are paths inside the copy."""

    found: CheckResult
    copy: Copy
    context: Context
    code: str = ""  # of the finding whose cure is running
    old: dict[Path, str | None] = field(default_factory=dict)  # None for text that a diff cannot show
    new: dict[Path, str] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    reasons: dict[tuple[str, str], str] = field(default_factory=dict)
    _done: set[tuple[Path, str]] = field(default_factory=set)

    @classmethod
    def of(cls, found: CheckResult, copy: Copy) -> "Plan":
        found = replace(found, findings=[*found.findings, *found.unchanged], unchanged=[])
        models = [*found.models, *found.twins]
        plan = cls(found, copy, Context(models, found.triton, deployed=found.deployed))
        for model in models:
            for code in plan._codes(model) if model.file and copy.holds(model.file) else ():
                if cure := rules_in()[code].cure:
                    plan.code = code
                    cure(model, plan.context, plan)
        return plan

    def _codes(self, model: ParsedModel) -> list[str]:
        codes = {finding.code for finding in self.found.findings_for(model) if finding.severity != "info"}
        return sorted(codes & rules_in().keys())

    def why_left(self, finding: Finding) -> str:
        return self.reasons.get((finding.model, finding.code), f"This needs your decision. {finding.fix}")

    def text(self, model: ParsedModel) -> str:
        assert model.file and model.source
        return self.new.get(self.copy.place(model.file), model.source.text)

    def rewrite(self, model: ParsedModel, text: str, description: str) -> None:
        assert model.file
        if self._is_first_time(self.copy.place(model.file), self.code):
            self._replace(model, text, self.code, description)

    def cure(self, model: ParsedModel, cure: str, *editors: edits.Editor, remark: str = "") -> None:
        assert model.file
        text = before = self.text(model)
        for editor in editors:
            source = Source(text)
            source.parse()
            text = edits.apply(source, editor(source))
        if text != before:  # several ensembles may lead to one step
            action = CURES[cure].action.format(model=f"'{model.name}'").partition(", or ")[0]
            self._replace(model, text, self.code, f"{action[0].upper()}{action[1:]}. {remark}".strip(), cure)

    def add_file(self, model: ParsedModel, name: str, description: str) -> None:
        place = self._folder(model) / name
        if self._is_first_time(place, self.code):
            self.new[place] = ""
            self.changes.append(Change(self.code, model.name, place.as_posix(), description))

    def give_up(self, model: ParsedModel, reason: str) -> None:
        self.reasons[model.name, self.code] = reason

    def rewire(self, ensemble: ParsedModel) -> None:
        assert ensemble.file
        if ensemble.source is None:
            self.give_up(ensemble, "Only text is rewired. Run `fix` again once this config is not JSON.")
            return
        if not self._is_first_time(self.copy.place(ensemble.file), "rewire"):
            return
        done = Rewiring(ensemble)
        done.model = done.with_text(self.text(ensemble))
        cures = {"output-subset": Rewiring.cure_subsets} if "output-subset" in self._codes(ensemble) else {}
        if self.context.may_have("join-race"):  # also where only the first cure has made one
            cures["join-race"] = Rewiring.cure_races
        for code, cure in cures.items():
            attempt = Rewiring(done.model, dict(done.added), list(done.notes))
            try:
                cure(attempt)
                done = attempt
            except Incurable as reason:
                self.reasons[ensemble.name, code] = str(reason)
        for code, note, adds_steps in done.notes:
            self._replace(ensemble, done.source.text, code, note, "pass-through-steps" * adds_steps)
        repository = self._folder(ensemble).parent
        for name, config in done.added.items():
            if name not in ensemble.peers:
                self.new[repository / name / CONFIG_NAME] = config
                self.new[repository / name / "1" / "model.py"] = passthrough.CODE

    def _is_first_time(self, place: Path, cure: str) -> bool:
        """Several ensembles may lead to one step, and several variants to one file."""
        is_first = (place, cure) not in self._done
        self._done.add((place, cure))
        return is_first

    def _folder(self, model: ParsedModel) -> Path:
        assert model.file
        place = self.copy.place(model.file)
        return place.parent if model.file.parent == model.folder else place.parent.parent

    def _replace(self, model: ParsedModel, text: str, code: str, description: str, cure: str = "") -> None:
        assert model.file
        place = self.copy.place(model.file)
        if place not in self.old:
            on_disk = model.file.read_bytes().decode(errors="surrogateescape")
            self.old[place] = None if "\0" in on_disk else on_disk
        self.new[place] = text
        cost, evidence = (CURES[cure].cost, CURES[cure].evidence) if cure else ("", "")
        if cure and (doubt := CURES[cure].doubt(self.found.triton)):
            evidence += f"; {doubt}"
        self.changes.append(Change(code, model.name, place.as_posix(), description, cost, evidence))

    def _shareable(self, old: str, new: str) -> tuple[list[str], list[str]]:
        """The lines of both, without the user's parameter values and comments. Our own comments stay."""
        names = [model.name for model in self.found.models]
        before, after = (_LINE.findall(shareable_config(text, names)) for text in (old, new))
        for index, line in enumerate(_LINE.findall(new)):
            if line.strip().removeprefix("# ") in COMMENTS.values():
                after[index] = line
        return before, after

    def diff(self) -> str:
        """Changed files, then new ones, as they may be shared. An empty file gets git's header for one."""

        def order(place: Path) -> tuple[object, ...]:
            return not self.new[place], place not in self.old, place.parts[:1], len(place.parts)

        lines = []
        for place in sorted(self.new, key=order):
            name, old, new = place.as_posix(), self.old.get(place, ""), self.new[place]
            if old is None:
                lines.append(f"Binary files a/{name} and b/{name} differ\n")
            elif not (old or new):
                lines.append(f"diff --git a/{name} b/{name}\nnew file mode 100644\n")
            else:
                before = f"a/{name}" if place in self.old else "/dev/null"
                was, now = self._shareable(old, new) if place in self.old else ([], _LINE.findall(new))
                for line in difflib.unified_diff(was, now, before, f"b/{name}"):
                    lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
        return "".join(lines).encode(errors="replace").decode()
