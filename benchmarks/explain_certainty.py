"""How often explain is certain and wrong, on the error strings of Triton's source.

    python benchmarks/explain_certainty.py CHECKOUT...

It takes the messages out of the C++ and Python files of the checkouts, with made-up values. A hash puts
a third aside. The others may be used to correct the catalogue; those put aside may not. For these, it prints
the certain answers that explain_certainty.tsv has no label for, and the share that is labelled wrong.
"""

import argparse
import ast
import csv
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from triton_casebook.explain import explain

LABELS = Path(__file__).with_suffix(".tsv")
NOT_THE_PRODUCT = re.compile(r"(?:^|/)(?:qa|tests?|examples?|docs|samples|tools|deploy)/|_test\.|/test_")
RAISES = re.compile(
    r"\b(?:TRITONSERVER_ErrorNew|Status|Error|\w+Exception|RETURN_ERROR_IF_\w+|\w+_ERROR|runtime_error)\(|LOG_ERROR\b"
)
TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*"|[();]|[^"();]+')
NUMBER = re.compile(r"to_string|size|count|Size|Count")


def cpp_messages(source: str) -> Iterator[str]:
    for start in RAISES.finditer(source):
        message, between, depth = "", "", int(start[0].endswith("("))
        for token in TOKEN.findall(source[start.end() : start.end() + 1500]):
            depth += (token == "(") - (token == ")")
            if token == ";" or (token == ")" and depth == 0 and start[0].endswith("(")):
                break
            if token.startswith('"'):
                message += value(between) * bool(message) + token[1:-1].replace('\\"', '"').replace(
                    "\\n", " "
                )
                between = ""
            else:
                between += token
        yield message + value(between)


def value(code: str) -> str:
    if not re.search(r"(?:\+|<<)\s*\w", re.sub(r"std::(?:string|endl)", "", code)):
        return ""
    return "7" if NUMBER.search(code) else "x_1"


def python_messages(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if (
            isinstance(node, ast.Call)
            and node.args
            and re.search(r"Error$|Exception$|raise_error$", ast.unparse(node.func))
        ):
            first = node.args[0]
            parts = first.values if isinstance(first, ast.JoinedStr) else [first]
            if isinstance(first, ast.JoinedStr | ast.Constant):
                yield "".join(str(each.value) if isinstance(each, ast.Constant) else "x_1" for each in parts)


def messages(checkouts: list[Path]) -> list[str]:
    found = set()
    for checkout in checkouts:
        for file in checkout.rglob("*"):
            read = {".cc": cpp_messages, ".h": cpp_messages, ".py": python_messages}.get(file.suffix)
            if read and file.is_file() and not NOT_THE_PRODUCT.search(str(file.relative_to(checkout))):
                found |= {" ".join(each.split()) for each in read(file.read_text("utf-8", "replace"))}
    return sorted(each for each in found if len(re.findall("[a-z]{2,}", each)) >= 3)


def digest(message: str) -> str:
    return hashlib.sha256(message.encode()).hexdigest()[:10]


def is_put_aside(message: str) -> bool:
    return int(digest(message), 16) % 3 == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    with open(LABELS, encoding="utf-8") as file:
        labels = {
            (row["digest"], row["code"]): row["model_label"] for row in csv.DictReader(file, delimiter="\t")
        }
    aside = list(filter(is_put_aside, messages(parser.parse_args().checkouts)))
    answers = {message: found[0] for message in aside if (found := explain(message).diagnoses)}
    certain = {
        message: labels.get((digest(message), each.code)) for message, each in answers.items() if each.certain
    }
    for message, label in certain.items():
        if label != "right":
            print(f"{digest(message)}\t{answers[message].code}\t{label or 'no label'}\t{message}")
    wrong = sum(label == "wrong" for label in certain.values())
    print(
        f"{len(aside)} messages put aside, {len(answers)} answered, {len(certain)} certain, {wrong} of them "
        "wrong"
    )


if __name__ == "__main__":
    main()
