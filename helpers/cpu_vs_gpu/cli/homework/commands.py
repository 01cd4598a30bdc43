"""An exported nbgrader_config.py calls `extend`, so its name must last."""

from nbgrader.apps import api, autogradeapp, generateassignmentapp
from traitlets.config import Config

from .grades import GradesWithStatus
from .releasing import ReleaseChanges
from .remarking import MarkChanges


def extend(config: Config) -> None:
    config.ExportApp.plugin_class = GradesWithStatus
    # nbgrader has no setting for these classes. `api` serves its pages in JupyterLab.
    generateassignmentapp.GenerateAssignment = api.GenerateAssignment = ReleaseChanges
    autogradeapp.Autograde = api.Autograde = MarkChanges
