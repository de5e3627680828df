"""How often a report's cause is among explain's leads, given only the report's title.

explain_leads.tsv holds public reports with no error message, found after the list of symptoms was written.
Each is model-labelled with the leads that state its cause, if any does.
The ranking was corrected against one part. Do not correct it against the part marked unseen.
"""

import csv
from pathlib import Path

from triton_casebook.explain import explain

with open(Path(__file__).with_suffix(".tsv"), encoding="utf-8") as file:
    reports = list(csv.DictReader(file, delimiter="\t"))
for report in reports:
    leads = [lead.code for lead in explain(report["title"]).leads]
    report["result"] = "hit" if set(leads) & set(report["model_label"].split()) else "miss"
    print(f"{report['result']:5}{report['title'][:60]:62}{' '.join(leads)}")
for part in ("corrected", "unseen"):
    results = [report["result"] for report in reports if report["part"] == part]
    print(f"{part}: {results.count('hit')} hits of {len(results)}")
