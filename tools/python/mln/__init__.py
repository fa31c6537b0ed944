"""Runs the .mln files that mlnc builds.

outputs = mln.Session("net.mln").run({"x": array})
for piece in mln.Session("chat.mln").stream("Hello"): ...
"""

from mln import _native
from mln._errors import Error, Status
from mln._graphs import Dimension, Graph, Port
from mln._model import Model
from mln._session import Session
from mln._values import Values

__all__ = ["Dimension", "Error", "Graph", "Model", "Port", "Session", "Status", "Values"]
__version__ = _native.VERSION
