"""The public names, which `__init__.py` loads on first use."""

from hmmhive.api import iterate as iterate
from hmmhive.api import search as search
from hmmhive.batch.results import open_results as open_results
from hmmhive.database import ProfileDatabase as ProfileDatabase
from hmmhive.database import SequenceDatabase as SequenceDatabase
from hmmhive.database import append_database as append_database
from hmmhive.database import build_database as build_database
from hmmhive.database import open_database as open_database
from hmmhive.engine.hits import Alignment as Alignment
from hmmhive.engine.hits import Domain as Domain
from hmmhive.engine.hits import Hit as Hit
from hmmhive.engine.iteration import Round as Round
from hmmhive.engine.options import SearchOptions as SearchOptions
from hmmhive.engine.queries import Query as Query
from hmmhive.engine.results import Result as Result
from hmmhive.errors import DatabaseError as DatabaseError
from hmmhive.errors import HmmhiveError as HmmhiveError
from hmmhive.errors import InputError as InputError
from hmmhive.errors import InputWarning as InputWarning
from hmmhive.errors import OptionError as OptionError
from hmmhive.errors import QueryError as QueryError
from hmmhive.errors import StoreError as StoreError
from hmmhive.output.collection import Results as Results

__version__: str
