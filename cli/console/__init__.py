"""The experimenter's window. It shows what the commands would print, and runs each long job as one of them."""

import signal
import sys
from pathlib import Path

from PyQt6.QtGui import QColor, QPalette
from PyQt6.QtWidgets import QApplication

from ...experiments.studies.making import last_study
from .window import Console


def start(study: Path | None) -> Console:
    """With a running application. Whatever goes wrong from here on appears in the window."""
    QApplication.setStyle("Fusion")
    QApplication.setPalette(QPalette(QColor("#f6f8fa")))  # light, whatever the desktop's theme, as the charts are
    window = Console()
    sys.excepthook = lambda _kind, error, _trace: window.desk.fail(error)
    window.show()
    if study := study or last_study():
        window.open(study)
    else:
        window.offer_old_sessions()
    return window


def open_console(study: Path | None) -> None:
    application = QApplication(["choicelab"])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window = start(study)
    application.exec()
    window.close()
