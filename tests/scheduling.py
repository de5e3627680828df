"""Which live tests may run beside others. A race needs the cores to itself, so the rest run alone."""

import re

# No verdict of these depends on timing, and none starts Triton 2.28, of which only one can run.
_MAY_SHARE = re.compile(
    r"""tests/(
        browser/ | install/ | verdict/ | promises/ | gpu/test_(gpu_check|dlpack)
      | attach/(?!.*test_a_fixed_release)
      | check/test_live.py::(?!test_the_race)
      | explain/test_live.py | hangs/test_full_queue | model_files/ | privacy/ | probe/test_whole_server
      | notebooks/test_execution.py::.*\[(00|03|04|05|07|08|09|12|14|15|17|18)_
      | rehearse/test_(journey|reduce)
      | robustness/test_(no_room|abuse|lost_results)
      | sizes/test_(regions|shm|torchserve)_live
    )""",
    re.VERBOSE,
)


def runs_alone(item):
    starts_a_server = item.get_closest_marker("live") or item.get_closest_marker("browser")
    return bool(starts_a_server) and not _MAY_SHARE.match(item.nodeid)


def group(item):
    """Tests that share a server or a notebook's execution go to one worker."""
    if item.path.name == "test_execution.py":
        return item.callspec.id
    return f"{item.path.parent.name}.{item.path.stem}"
