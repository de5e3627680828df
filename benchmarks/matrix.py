"""Measure all cases, or those named, on every pinned release and on TRITON_CASEBOOK_SERVER, a later one.

It writes data/matrix.json and its picture.
"""

import argparse
import json
import os
import tempfile

from triton_casebook.bundled import DATA, ROOT
from triton_casebook.collection.matrix import bundled_matrix, draw_matrix, measure_matrix
from triton_casebook.servers import startable_releases
from triton_casebook.versions import NEWEST_WHEEL

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--installed", required=True, help='what that server is: "a CPU build from source"')
    options = parser.parse_args()
    if startable_releases()[-1] <= NEWEST_WHEEL:
        parser.error("name a later release in TRITON_CASEBOOK_SERVER")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRITON_CASEBOOK_RUNS"] = folder
        matrix = measure_matrix(options.cases) | {"installed": options.installed}
    matrix["cases"] = bundled_matrix()["cases"] | matrix["cases"]
    (DATA / "matrix.json").write_text(json.dumps(matrix, indent=1) + "\n")
    picture = draw_matrix(matrix)
    picture.save(ROOT / "docs/images/faults-by-version.png")
    print(picture.alt)
