from .pictures import before_after as before_after
from .provenance import stamp as stamp
from .record import Record as Record
from .run import Run as Run
from .store import new_folder as new_folder
from .store import read_run as read_run
from .trial import Evidence as Evidence
from .trial import Trial as Trial
