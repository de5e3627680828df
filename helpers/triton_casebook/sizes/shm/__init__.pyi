from ._arithmetic import MIB as MIB
from ._arithmetic import PoolFlags as PoolFlags
from ._arithmetic import pool_after as pool_after
from ._arithmetic import shm_needed as shm_needed
from .pictures import draw_instances as draw_instances
from .pictures import draw_pools as draw_pools
from .workload import private_mount as private_mount
