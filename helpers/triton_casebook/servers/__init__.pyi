from .choice import choose_installation as choose_installation
from .choice import startable_releases as startable_releases
from .models import Model as Model
from .models import Models as Models
from .remote import attach as attach
from .server import Server as Server
from .start import start_triton as start_triton
from .triton import Triton as Triton
